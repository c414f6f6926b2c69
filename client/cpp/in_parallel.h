#pragma once

#include <cstddef>
#include <future>
#include <vector>

namespace sortwire::client {

// Calls function(0) here, and function(1) to function(count - 1) each on a thread. All have returned by the
// time that this returns or throws.
template <typename Function>
void in_parallel(size_t count, const Function& function) {
  std::vector<std::future<void>> others;
  for (size_t i = 1; i < count; ++i) others.push_back(std::async(std::launch::async, std::cref(function), i));
  function(size_t{0});
  for (std::future<void>& other : others) other.get();
}

}  // namespace sortwire::client
