#include "client/cli/io/progress.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace sortwire::cli {

Progress::Progress(const Input& input) {
  struct stat output{};
  fstat(STDOUT_FILENO, &output);
  if (isatty(STDERR_FILENO) == 0 || input.is_terminal() || S_ISFIFO(output.st_mode)) return;
  thread_ = std::jthread([this, &input](const std::stop_token& stop) { show(stop, input); });
}

void Progress::show(const std::stop_token& stop, const Input& input) const {
  using namespace std::chrono_literals;
  constexpr const char* kClearLine = "\r\x1b[K";
  const auto start = std::chrono::steady_clock::now();
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any alarm;
  bool has_shown = false;
  while (!alarm.wait_for(lock, stop, has_shown ? 200ms : 1000ms, [&] { return stop.stop_requested(); })) {
    fmt::print(stderr, "{}sortwire: {}; {} read, {} s", kClearLine, stage_.load(),
               format_bytes(input.bytes_read()), (std::chrono::steady_clock::now() - start) / 1s);
    has_shown = true;
  }
  if (has_shown) fmt::print(stderr, "{}", kClearLine);
}

}  // namespace sortwire::cli
