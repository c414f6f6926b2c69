#include "client/cli/io/output.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "kernels/core/sizes.h"

namespace sortwire::cli {
namespace {

constexpr size_t kBufferBytes = 256 * kKiB;

std::atomic<const char*> unfinished_path = nullptr;

void remove_unfinished_and_die(int signal) {
  if (const char* path = unfinished_path; path != nullptr) unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// What a file made in the usual way would have: mkstemp's are private.
mode_t permissions_for(const std::filesystem::path& target) {
  struct stat status{};
  if (stat(target.c_str(), &status) == 0) return status.st_mode & ACCESSPERMS;
  const mode_t mask = umask(0);
  umask(mask);
  return DEFFILEMODE & ~mask;
}

// As `>` would, even to a file that does not exist yet.
std::filesystem::path follow_links(std::filesystem::path path) {
  if (access(path.c_str(), F_OK) != 0 && errno == ELOOP) check_system(-1, path);
  while (std::filesystem::is_symlink(path)) path = path.parent_path() / std::filesystem::read_symlink(path);
  return path;
}

}  // namespace

Output::Output(const std::string& path) : name_(path == "-" ? "standard output" : path) {
  std::error_code unknown;
  const auto status = std::filesystem::status(path, unknown);
  if (path == "-" || std::filesystem::equivalent(path, "/dev/stdout", unknown)) {
    file_ = Descriptor(check_system(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), name_));
  } else if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status)) {
    file_ = Descriptor(check_system(open(path.c_str(), O_WRONLY | O_CLOEXEC), name_));  // A device or a pipe.
  } else {
    if (std::filesystem::exists(status)) check_system(access(path.c_str(), W_OK), name_);
    target_ = follow_links(std::filesystem::absolute(path));
    check_system(access(target_.parent_path().c_str(), W_OK), name_);
  }
}

void Output::open_temporary() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ}) {
    if (std::signal(signal, remove_unfinished_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  temporary_ = target_.parent_path() / ".sortwire-XXXXXX";
  file_ = Descriptor(check_system(mkostemp(temporary_.data(), O_CLOEXEC), name_));
  unfinished_path = temporary_.c_str();
}

Output::~Output() {
  if (const char* path = unfinished_path.exchange(nullptr); path != nullptr) unlink(path);
}

void Output::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() > kBufferBytes) {
    write_through(buffer_);
    buffer_.clear();
  }
  if (bytes.size() > kBufferBytes) return write_through(bytes);
  buffer_ += bytes;
}

void Output::write_through(std::string_view bytes) {
  if (file_.get() < 0) open_temporary();
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    // A closed pipe is no trouble, even if whoever started this process had the signal ignored.
    if (count < 0 && errno == EPIPE) remove_unfinished_and_die(SIGPIPE);
    bytes.remove_prefix(check_system(count, name_));
  }
}

void Output::commit() {
  write_through(buffer_);
  if (temporary_.empty()) return;
  fchmod(file_.get(), permissions_for(target_));  // Fails harmlessly where files have no permissions.
  check_system(close(file_.release()), name_);
  check_system(rename(temporary_.c_str(), target_.c_str()), name_);
  unfinished_path = nullptr;
}

}  // namespace sortwire::cli
