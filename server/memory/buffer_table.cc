#include "server/memory/buffer_table.h"

#include <utility>

namespace sortwire::server {

BufferTable::Entry::Entry(BufferTable& table, std::shared_ptr<Buffer> buffer)
    : table_(table), buffer_(std::move(buffer)) {
  Descriptor file = buffer_->take_file();
  if (file.get() >= 0) ticket_ = make_secret();
  const std::lock_guard lock(table_.mutex_);
  table_.by_id_.emplace(buffer_->id(), buffer_);
  if (!ticket_.empty()) table_.by_ticket_.emplace(ticket_, std::move(file));
}

BufferTable::Entry::~Entry() {
  const std::lock_guard lock(table_.mutex_);
  table_.by_id_.erase(buffer_->id());
  table_.by_ticket_.erase(ticket_);
}

// An id is a secret, so no message repeats it.
BufferRange BufferTable::find(const std::string& id, uint64_t offset, uint64_t length,
                              std::string name) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_id_.find(id);
  if (found == by_id_.end())
    throw NotFound(name,
                   " names no buffer that is open on this server; it may be closed, or another replica's");
  const std::span<std::byte> bytes = found->second->bytes();
  if (offset > bytes.size() || length > bytes.size() - offset) {
    throw OutOfRange(name, " is ", length, " bytes from offset ", offset, "; its buffer has ", bytes.size(),
                     " bytes");
  }
  return {found->second, bytes.subspan(offset, length), std::move(name)};
}

Descriptor BufferTable::redeem(const std::string& ticket) {
  const std::lock_guard lock(mutex_);
  const auto entry = by_ticket_.extract(ticket);
  return entry.empty() ? Descriptor() : std::move(entry.mapped());
}

}  // namespace sortwire::server
