#include "server/memory/buffer.h"

#include <fcntl.h>
#include <spdlog/fmt/fmt.h>
#include <sys/random.h>

#include <array>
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

std::string make_secret() {
  std::array<uint64_t, 2> bits{};
  check_system(getentropy(bits.data(), sizeof(bits)), "cannot draw random bits");
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

Buffer::Claim::Claim(Buffer& buffer, std::span<std::byte> bytes)
    : buffer_(buffer), end_(bytes.data() + bytes.size()) {
  const std::lock_guard lock(buffer_.mutex_);
  if (const auto next = buffer_.claims_.upper_bound(bytes.data());
      next != buffer_.claims_.end() && next->second < end_)
    throw Unavailable("an earlier job is still writing to this job's destination; retry shortly");
  buffer_.claims_.emplace(end_, bytes.data());
}

Buffer::Claim::~Claim() {
  const std::lock_guard lock(buffer_.mutex_);
  buffer_.claims_.erase(end_);
  buffer_.note_use();
}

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
