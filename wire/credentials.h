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

using Paths = std::vector<std::string>;

struct Token {
  // It is empty for a line that has only the token.
  std::string name;
  std::string secret;

  bool operator==(const Token&) const = default;
};

struct Certificates {
  std::string pem;
  // When the first of them expires.
  std::chrono::system_clock::time_point expiry;

  bool operator==(const Certificates&) const = default;
};

struct KeyPair {
  Certificates chain;
  std::string key;

  bool operator==(const KeyPair&) const = default;
};

// Each reader throws InvalidArgument for a file that is wrong, and then leaves in its last argument what may
// still be used. What grants trust never outlives its place in the file: only the good tokens and CAs are
// left. But the last good key pair stays.
void read_tokens(const std::string& path, size_t shortest, std::vector<Token>& tokens);
void read_authorities(const Paths& path, Certificates& authorities);
void read_key_pair(const Paths& cert_and_key, KeyPair& pair);

// Makes a CA's certificate whose key is thrown away, so that nothing is signed by it.
std::string make_unused_authority();

// A pipe, as from a shell's <(...), can be read only once.
bool can_be_reread(const Paths& paths);

// What some files hold, kept up to date as they are rotated.
template <typename Contents>
class Rotated {
 public:
  using Clock = std::chrono::steady_clock;
  using Reader = std::function<void(const Paths&, Contents&)>;

  // Throws if the first reading does.
  Rotated(Paths paths, Reader read) : paths_(std::move(paths)), read_(std::move(read)) {
    Contents first;
    read_(paths_, first);
    contents_ = std::make_shared<Contents>(std::move(first));
  }

  // Returns the same pointer for as long as the contents are the same.
  std::shared_ptr<const Contents> get(Clock::duration greatest_age = {}) const {
    const std::lock_guard lock(mutex_);
    if (can_be_reread_ && Clock::now() - read_at_ >= greatest_age) reread();
    return contents_;
  }

  // What was wrong at the latest reading, if anything.
  std::string trouble() const {
    const std::lock_guard lock(mutex_);
    return trouble_;
  }

 private:
  void reread() const {
    read_at_ = Clock::now();
    Contents fresh = *contents_;
    trouble_.clear();
    try {
      read_(paths_, fresh);
    } catch (const InvalidArgument& error) {
      trouble_ = error.what();
    }
    if (fresh != *contents_) contents_ = std::make_shared<Contents>(std::move(fresh));
  }

  const Paths paths_;
  const bool can_be_reread_ = can_be_reread(paths_);
  const Reader read_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Contents> contents_;
  mutable Clock::time_point read_at_ = Clock::now();
  mutable std::string trouble_;
};

}  // namespace sortwire::wire
