#include "wire/unix_socket.h"

#include <sys/file.h>
#include <sys/un.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "kernels/core/error.h"

namespace sortwire::server {
namespace {

constexpr std::string_view kScheme = "unix:";
constexpr size_t kLongestPath = sizeof(sockaddr_un::sun_path) - 1;

}  // namespace

SocketLock::SocketLock(std::string_view address) {
  if (!address.starts_with(kScheme)) return;
  std::string_view path = address.substr(kScheme.size());
  if (path.starts_with("//")) path.remove_prefix(2);
  if (path.size() > kLongestPath) {
    throw Error("cannot listen on ", address, ": the path has ", path.size(), " characters; the limit is ",
                kLongestPath);
  }
  file_.reset(std::fopen(concat(path, ".lock").c_str(), "ae"));
  if (!file_) throw std::system_error(errno, std::generic_category(), concat("cannot listen on ", address));
  if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0)
    throw Error("cannot listen on ", address, ": another server does");
}

PrivateFolder::PrivateFolder() {
  // An address is a URI of limited length, so a TMPDIR that is missing, relative, long or has a URI's own
  // characters will not do.
  std::error_code missing;
  std::string parent = std::filesystem::temp_directory_path(missing);
  if (!parent.starts_with('/') || parent.size() > kLongestPath - 32 ||
      parent.find_first_of("%?#, ") != std::string::npos)
    parent = "/tmp";
  std::string pattern = parent + "/sortwire-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot make a folder in " + parent);
  }
  path_ = pattern;
}

PrivateFolder::~PrivateFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace sortwire::server
