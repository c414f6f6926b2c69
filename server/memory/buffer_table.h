// The buffers that are open, by id and by ticket.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "server/memory/buffer.h"

namespace sortwire::server {

class BufferTable {
 public:
  // Requests can name its buffer until it is evicted or destroyed.
  class Entry final : public Holder {
   public:
    Entry(BufferTable& table, std::string client) : table_(table), client_(std::move(client)) {}
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry() override { Entry::evict(); }

    // Returns the buffer's ticket, which is empty unless it is shared.
    std::string open(const std::shared_ptr<Buffer>& buffer, std::string name = {});
    // From then on, requests can use its name in place of its id.
    void seal();

    const std::string& client() const override { return client_; }
    std::chrono::milliseconds lag() const override { return {}; }
    void evict() override;

   private:
    BufferTable& table_;
    const std::string client_;
    // The table's lock guards these.
    std::string id_;
    std::string name_;
    bool is_named_ = false;
    std::string ticket_;
    bool is_evicted_ = false;
  };

  // Throws NotFound or OutOfRange. `name` is the request's field.
  BufferRange find(const std::string& id, uint64_t offset, uint64_t length, std::string name) const;

  // Throws AlreadyExists if a buffer has the name.
  void check_name_is_free(const std::string& name) const;

  bool may_hold_unread_results() const;

  // Holds no descriptor if the ticket is unknown or used.
  Descriptor redeem(const std::string& ticket);

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Buffer>> by_id_;
  std::map<std::string, Descriptor> by_ticket_;
};

}  // namespace sortwire::server
