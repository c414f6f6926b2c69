// gRPC does not survive a fork: its threads are gone in the child, and its sockets are the parent's. So the
// child must neither use nor close what it has inherited.
#pragma once

#include <unistd.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <new>
#include <utility>

namespace sortwire::client {

inline std::atomic<pid_t> connected_process = 0;

inline bool is_inherited() { return connected_process != 0 && connected_process != getpid(); }

template <typename Owner>
void abandon(Owner owner) {
  alignas(Owner) std::array<std::byte, sizeof(Owner)> leaked{};
  new (leaked.data()) Owner(std::move(owner));
}

}  // namespace sortwire::client
