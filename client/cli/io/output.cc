#include "client/cli/io/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <tuple>
#include <vector>

#include "kernels/core/sizes.h"

namespace sortwire::cli {
namespace {

constexpr size_t kBufferBytes = 2 * kMiB;

std::atomic<const char*> unfinished_path = nullptr;

void remove_unfinished_and_die(int signal) {
  if (const char* path = unfinished_path; path != nullptr) unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// What a call that is first asked for the size returns. It is empty if there is no such thing to be had.
std::string read_attribute(const auto& read) {
  std::string bytes(std::max<ssize_t>(read(nullptr, 0), 0), '\0');
  bytes.resize(std::max<ssize_t>(read(bytes.data(), bytes.size()), 0));
  return bytes;
}

// An ACL is an extended attribute. Without it, the mode would give its mask's rights to the file's group.
void give_attributes(const Descriptor& file, const std::filesystem::path& target, const std::string& name) {
  constexpr const char* kAcl = "system.posix_acl_access";
  if (!std::filesystem::exists(target)) return;
  fremovexattr(file.get(), kAcl);  // The folder may have given it one.
  const std::string list =
      read_attribute([&](char* bytes, size_t size) { return listxattr(target.c_str(), bytes, size); });
  std::vector<std::string> keys;
  for (size_t i = 0; i < list.size(); i += keys.back().size() + 1) keys.emplace_back(&list[i]);
  // The ACL goes last, since it may take away the right to set the others.
  std::ranges::partition(keys, [&](const std::string& key) { return key != kAcl; });
  for (const std::string& key : keys) {
    // These vouch for the old contents.
    if (key == "security.capability" || key == "security.ima" || key == "security.evm") continue;
    const std::string value = read_attribute(
        [&](char* bytes, size_t size) { return getxattr(target.c_str(), key.c_str(), bytes, size); });
    const int outcome = fsetxattr(file.get(), key.c_str(), value.data(), value.size(), 0);
    if (!key.starts_with("security."))
      check_system(outcome, concat(name, ": cannot keep its attribute ", key));
  }
}

// The file gets those of the file that it replaces, or of one made in the usual way. Each step fails
// harmlessly where the user or the file system may not take it.
void give_owner_and_mode(const Descriptor& file, const std::filesystem::path& target) {
  if (struct stat status{}; stat(target.c_str(), &status) == 0) {
    const bool is_given = fchown(file.get(), status.st_uid, status.st_gid) == 0;
    if (!is_given) std::ignore = fchown(file.get(), -1, status.st_gid);
    fchmod(file.get(), status.st_mode & (is_given ? ALLPERMS : ACCESSPERMS));
    return;
  }
  const mode_t mask = umask(0);
  umask(mask);
  fchmod(file.get(), DEFFILEMODE & ~mask);
}

// It follows them as `>` would, even to a file that does not exist yet.
std::filesystem::path follow_links(std::filesystem::path path) {
  if (access(path.c_str(), F_OK) != 0 && errno == ELOOP) check_system(-1, path);
  while (std::filesystem::is_symlink(path)) path = path.parent_path() / std::filesystem::read_symlink(path);
  return path;
}

}  // namespace

Output::Output(const std::string& path) : name_(path == "-" ? "standard output" : path) {
  if (const Format* format = format_named(path); format != nullptr && format->compression)
    write_ = compressing(*format->compression, write_);
  if (const Format* format = format_named(without_compression(path))) {
    throw InvalidArgument(name_, " is named as ", format->name,
                          ", which the CLI does not write; it writes text or .npy, "
                          "and compresses them for a name that ends in .gz, .zst, .bz2 or .xz");
  }
  if (path.empty()) throw InvalidArgument("-o is empty; expected a file's name");
  std::error_code unknown;
  const auto status = std::filesystem::status(path, unknown);
  if (path == "-" || std::filesystem::equivalent(path, "/dev/stdout", unknown)) {
    file_ = Descriptor(check_system(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), name_));
  } else if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status)) {
    file_ = Descriptor(
        check_system(open(path.c_str(), O_WRONLY | O_CLOEXEC), name_));  // It is a device or a pipe.
  } else {
    if (std::filesystem::exists(status)) check_system(access(path.c_str(), W_OK), name_);
    target_ = follow_links(std::filesystem::absolute(path));
    check_system(access(target_.parent_path().c_str(), W_OK), name_);
  }
}

void Output::open_temporary() {
  // Only through /proc can it be given a name later.
  if (access("/proc/self/fd", F_OK) == 0)
    file_ =
        Descriptor(open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (file_.get() < 0) name_temporary();
}

void Output::name_temporary() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    if (std::signal(signal, remove_unfinished_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  temporary_ = target_.parent_path() / ".sortwire-XXXXXX";
  Descriptor named(check_system(mkostemp(temporary_.data(), O_CLOEXEC), name_));
  unfinished_path = temporary_.c_str();
  if (file_.get() < 0) return std::swap(file_, named);
  unlink(temporary_.c_str());
  check_system(linkat(AT_FDCWD, concat("/proc/self/fd/", file_.get()).c_str(), AT_FDCWD, temporary_.c_str(),
                      AT_SYMLINK_FOLLOW),
               name_);
}

Output::~Output() {
  if (writing_.valid()) writing_.wait();
  if (const char* path = unfinished_path.exchange(nullptr); path != nullptr) unlink(path);
}

void Output::write(std::string_view bytes) {
  for (; buffer_.size() + bytes.size() >= kBufferBytes; hand_over()) {
    const size_t room = kBufferBytes - buffer_.size();
    buffer_ += bytes.substr(0, room);
    bytes.remove_prefix(room);
  }
  buffer_ += bytes;
}

// Another thread compresses and stores one buffer while the next is filled.
void Output::hand_over() {
  if (writing_.valid()) writing_.get();
  std::swap(buffer_, handed_over_);
  buffer_.clear();
  writing_ = std::async(std::launch::async, [this] { write_(handed_over_); });
}

void Output::store(std::string_view bytes) {
  if (file_.get() < 0) open_temporary();
  // The disk can then work while the rest is sorted.
  unsynced_bytes_ += bytes.size();
  if (!target_.empty() && unsynced_bytes_ > 16 * kMiB) {
    sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    unsynced_bytes_ = 0;
  }
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    // A closed pipe is no trouble, even if whoever started this process had the signal ignored.
    if (count < 0 && errno == EPIPE) remove_unfinished_and_die(SIGPIPE);
    bytes.remove_prefix(check_system(count, name_));
  }
}

void Output::commit() {
  if (writing_.valid()) writing_.get();
  if (!buffer_.empty()) write_(buffer_);
  write_({});
  if (target_.empty()) return;
  check_system(fsync(file_.get()) == 0 || errno == EINVAL ? 0 : -1, name_);
  if (temporary_.empty()) name_temporary();
  give_attributes(file_, target_, name_);
  give_owner_and_mode(file_, target_);
  check_system(close(file_.release()), name_);
  check_system(rename(temporary_.c_str(), target_.c_str()), name_);
  unfinished_path = nullptr;
}

}  // namespace sortwire::cli
