// The files that both ends read to secure a connection. No message here quotes their contents.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "kernels/core/error.h"

namespace sortwire::wire {

inline constexpr const char* kAuthorizationKey = "authorization";

// One for each line that is not blank, and at least one.
std::vector<std::string> read_tokens(const std::string& path);

// Any of them may be empty.
struct TlsFiles {
  std::string ca;
  std::string key;
  std::string cert;

  // Takes paths, and returns the files' contents.
  static TlsFiles read(const std::vector<std::string>& ca_key_and_cert);
  bool operator==(const TlsFiles&) const = default;
};

// A pipe, as from a shell's <(...), can be read only once.
bool can_be_reread(const std::vector<std::string>& paths);

// What some files hold, kept up to date as they are rotated. While they are missing or half written, the last
// good contents stay in use.
template <typename Contents>
class Rotated {
 public:
  using Clock = std::chrono::steady_clock;
  using Reader = std::function<Contents(const std::vector<std::string>& paths)>;
  // Is told of each change, with the reason if it cannot be used.
  using Observer = std::function<void(const std::string& trouble)>;

  // Throws if the first reading fails.
  Rotated(
      std::vector<std::string> paths, Reader read, Observer observer = [](const std::string&) {})
      : paths_(std::move(paths)),
        read_(std::move(read)),
        observer_(std::move(observer)),
        contents_(std::make_shared<Contents>(read_(paths_))) {}

  // The same pointer for as long as the contents are the same.
  std::shared_ptr<const Contents> get(Clock::duration greatest_age = {}) const {
    const std::lock_guard lock(mutex_);
    if (can_be_reread_ && Clock::now() - read_at_ >= greatest_age) reread();
    return contents_;
  }

 private:
  void reread() const {
    read_at_ = Clock::now();
    try {
      Contents fresh = read_(paths_);
      trouble_.clear();
      if (fresh == *contents_) return;
      contents_ = std::make_shared<Contents>(std::move(fresh));
    } catch (const InvalidArgument& error) {
      if (std::exchange(trouble_, error.what()) == error.what()) return;
    }
    observer_(trouble_);
  }

  const std::vector<std::string> paths_;
  const bool can_be_reread_ = can_be_reread(paths_);
  const Reader read_;
  const Observer observer_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Contents> contents_;
  mutable Clock::time_point read_at_ = Clock::now();
  mutable std::string trouble_;
};

}  // namespace sortwire::wire
