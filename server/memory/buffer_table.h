// The buffers that are open, by id and by ticket.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "server/memory/buffer.h"

namespace sortwire::server {

class BufferTable {
 public:
  // While this lives, requests can name the buffer.
  class Entry {
   public:
    Entry(BufferTable& table, std::shared_ptr<Buffer> buffer);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    Buffer& buffer() const { return *buffer_; }
    // Empty unless the buffer is shared.
    const std::string& ticket() const { return ticket_; }

   private:
    BufferTable& table_;
    const std::shared_ptr<Buffer> buffer_;
    std::string ticket_;
  };

  // Throws NotFound or OutOfRange. `name` is the request's field.
  BufferRange find(const std::string& id, uint64_t offset, uint64_t length, std::string name) const;

  // Holds no descriptor if the ticket is unknown or used.
  Descriptor redeem(const std::string& ticket);

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Buffer>> by_id_;
  std::map<std::string, Descriptor> by_ticket_;
};

}  // namespace sortwire::server
