#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "wire/system.h"

namespace sortwire {

// A sortwire-server for this process alone. It watches a pipe from here, so it ends, and removes its socket,
// however this process ends.
class PrivateServer {
 public:
  // The sortwire-server beside this process's own program, or else the one on the PATH.
  static std::filesystem::path default_program();

  // Returns when the server is ready. `flags` are passed on to it.
  explicit PrivateServer(const std::vector<std::string>& flags = {},
                         const std::filesystem::path& program = default_program());
  PrivateServer(const PrivateServer&) = delete;
  PrivateServer& operator=(const PrivateServer&) = delete;
  ~PrivateServer() { stop(); }

  const std::string& address() const { return address_; }
  pid_t process_id() const { return process_id_; }

 private:
  void stop() noexcept;

  Descriptor parent_pipe_;
  pid_t process_id_ = 0;
  std::string address_;
};

}  // namespace sortwire
