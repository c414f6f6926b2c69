#include "server/memory/buffer_table.h"

#include <algorithm>
#include <utility>

namespace sortwire::server {

namespace {

[[noreturn]] void refuse_name() { throw AlreadyExists("this server has a buffer of that name already"); }

[[noreturn]] void refuse_evicted() {
  throw Unavailable("the server is busy, and gave the buffer's memory to another client");
}

}  // namespace

std::string BufferTable::Entry::open(const std::shared_ptr<Buffer>& buffer, std::string name) {
  Descriptor file = buffer->take_file();
  const std::lock_guard lock(table_.mutex_);
  if (is_evicted_) refuse_evicted();
  name_ = std::move(name);
  id_ = buffer->id();
  table_.by_id_.emplace(id_, buffer);
  if (file.get() >= 0) table_.by_ticket_.emplace(ticket_ = make_secret(), std::move(file));
  return ticket_;
}

void BufferTable::Entry::seal() {
  const std::lock_guard lock(table_.mutex_);
  if (is_evicted_) refuse_evicted();
  const std::shared_ptr<Buffer> buffer = table_.by_id_.at(id_);
  buffer->seal();
  if (name_.empty() || is_named_) return;
  is_named_ = table_.by_id_.emplace(name_, buffer).second;
  if (!is_named_) refuse_name();
}

void BufferTable::check_name_is_free(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  if (by_id_.contains(name)) refuse_name();
}

void BufferTable::Entry::evict() {
  std::unique_lock lock(table_.mutex_);
  is_evicted_ = true;
  // Releasing them takes a while, so they outlast the lock.
  const auto buffer = table_.by_id_.extract(id_);
  if (std::exchange(is_named_, false)) table_.by_id_.erase(name_);
  const auto file = table_.by_ticket_.extract(ticket_);
  lock.unlock();
}

bool BufferTable::may_hold_unread_results() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(by_id_,
                             [](const auto& entry) { return entry.second->may_hold_unread_result(); });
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
