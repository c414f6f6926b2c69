#include "client/cpp/idle_buffers.h"

#include <algorithm>

#include "wire/ticker.h"

namespace sortwire::client {

constexpr std::chrono::seconds kLongestIdle(5);

std::unique_ptr<Buffer> IdleBuffers::take(uint64_t size, v1::BufferKind kind) {
  std::unique_lock lock(mutex_);
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    const Buffer& buffer = *entry.buffer;
    // Small jobs must not keep a large buffer open.
    return size <= buffer.size() && buffer.size() / 4 <= size && buffer.kind() == kind && buffer.is_open();
  });
  if (found != entries_.end()) {
    std::unique_ptr<Buffer> buffer = std::move(found->buffer);
    entries_.erase(found);
    return buffer;
  }
  lock.unlock();
  close_if([&](const Entry& entry) { return entry.buffer->size() < size; });
  return nullptr;
}

void IdleBuffers::keep(std::unique_ptr<Buffer> buffer) {
  const std::lock_guard lock(mutex_);
  const auto larger = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return entry.buffer->size() >= buffer->size(); });
  entries_.insert(larger, {std::move(buffer), Clock::now()});
  if (closer_.joinable()) return;
  closer_ = start_ticker(kLongestIdle, [this](auto /*tick*/) {
    close_if([now = Clock::now()](const Entry& entry) { return now - entry.since >= kLongestIdle; });
  });
}

bool IdleBuffers::close_all() {
  return close_if([](const Entry& /*entry*/) { return true; });
}

bool IdleBuffers::close_if(const std::function<bool(const Entry&)>& is_unwanted) {
  // It is declared before the lock, since closing waits for the server.
  std::list<Entry> closing;
  const std::lock_guard lock(mutex_);
  for (auto i = entries_.begin(); i != entries_.end();) {
    if (const auto entry = i++; is_unwanted(*entry)) closing.splice(closing.end(), entries_, entry);
  }
  return !closing.empty();
}

}  // namespace sortwire::client
