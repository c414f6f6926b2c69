#include "server/memory/buffer.h"

#include <fcntl.h>

#include <utility>

namespace sortwire::server {
namespace {

// A client that could shrink the file would make the server's next access a SIGBUS.
Descriptor make_sealed_file(uint64_t size) {
  const std::string subject = "cannot make a shared buffer";
  Descriptor file(check_system(memfd_create("sortwire", MFD_CLOEXEC | MFD_ALLOW_SEALING), subject));
  check_system(TEMP_FAILURE_RETRY(fallocate(file.get(), 0, 0, static_cast<off_t>(size))), subject);
  check_system(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL), subject);
  return file;
}

}  // namespace

Buffer::Claim::Claim(Buffer& buffer, std::span<std::byte> bytes) : buffer_(buffer), bytes_(bytes) {
  const std::lock_guard lock(buffer_.mutex_);
  if (buffer_.is_claimed(bytes))
    throw Unavailable("an earlier job is still writing to this job's destination; retry shortly");
  buffer_.begin_writing(bytes);
  buffer_.claims_.emplace(bytes.data() + bytes.size(), bytes.data());
}

// Nothing can have watched the bytes since they were claimed.
Buffer::Claim::~Claim() {
  const std::lock_guard lock(buffer_.mutex_);
  buffer_.claims_.erase(bytes_.data() + bytes_.size());
  --buffer_.writer_count_;
  buffer_.note_use();
}

bool Buffer::is_claimed(std::span<const std::byte> part) const {
  const auto next = claims_.upper_bound(part.data());
  return next != claims_.end() && next->second < part.data() + part.size();
}

void Buffer::begin_writing(std::span<const std::byte> part) {
  if (is_sealed_) throw InvalidArgument("the request would write to a buffer that is sealed; use another");
  note_change(part);
  ++writer_count_;
}

void Buffer::note_change(std::span<const std::byte> part) {
  std::erase_if(watched_, [&](const std::weak_ptr<Original>& watched) {
    const std::shared_ptr<Original> original = watched.lock();
    if (!original) return true;
    const std::span own = original->bytes;
    if (own.data() < part.data() + part.size() && part.data() < own.data() + own.size())
      original->has_changed = true;
    return original->has_changed.load();
  });
}

void Buffer::write(std::span<const std::byte> part, const std::function<void()>& fill) {
  std::unique_lock lock(mutex_);
  begin_writing(part);
  lock.unlock();
  // A job may begin to watch the part while it is half written.
  const auto end = [&](Buffer* /*self*/) {
    const std::lock_guard relock(mutex_);
    note_change(part);
    --writer_count_;
  };
  const std::unique_ptr<Buffer, decltype(end)> guard(this, end);
  fill();
}

void Buffer::seal() {
  if (kind_ == BufferKind::kShared)
    throw InvalidArgument("seal names a shared buffer; expected a remote one");
  const std::lock_guard lock(mutex_);
  if (writer_count_ != 0) throw Unavailable("the buffer is still being written; seal it when that has ended");
  is_sealed_ = true;
}

std::shared_ptr<const Original> Buffer::watch(std::span<const std::byte> part) {
  const std::lock_guard lock(mutex_);
  if (kind_ == BufferKind::kShared || is_claimed(part)) return nullptr;
  std::erase_if(watched_, [](const auto& watched) { return watched.expired(); });
  const auto original = std::make_shared<Original>();
  original->bytes = part;
  watched_.push_back(original);
  return original;
}

Buffer::~Buffer() { note_change(bytes()); }

bool Buffer::may_hold_unread_result() {
  const std::lock_guard lock(mutex_);
  const auto a_moment_ago = std::chrono::steady_clock::now() - std::chrono::seconds(1);
  return kind_ == BufferKind::kRemote && (!claims_.empty() || last_use_.load() > a_moment_ago);
}

Buffer::Buffer(BufferKind kind, uint64_t size, std::shared_ptr<Admission::Reservation> reservation,
               Pool& pool)
    : reservation_(std::move(reservation)), kind_(kind) {
  if (kind == BufferKind::kShared) {
    file_ = make_sealed_file(size);
    mapping_ = Mapping(size, MAP_SHARED | MAP_POPULATE, file_);
  } else {
    mapping_ = Mapping(size, MAP_PRIVATE | MAP_ANONYMOUS);
    madvise(bytes().data(), size, MADV_HUGEPAGE);  // It is only a hint.
  }
  pin_ = pool.pin(bytes());
}

}  // namespace sortwire::server
