// The files around a Unix socket.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace sortwire::server {

// gRPC removes whatever socket is at its path, even a running server's. This lock on PATH.lock prevents that.
class SocketLock {
 public:
  // Holds nothing unless the address is unix:PATH.
  explicit SocketLock(std::string_view address);

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::unique_ptr<std::FILE, Close> file_;
};

// A new temporary folder that only this user can enter, removed with all that is in it.
class PrivateFolder {
 public:
  PrivateFolder();
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder();

  std::string path_of(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace sortwire::server
