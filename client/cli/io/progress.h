#pragma once

#include <atomic>
#include <thread>

#include "client/cli/io/input.h"

namespace sortwire::cli {

// A line on the terminal that says what a long job is doing, and that is gone when the job is.
class Progress {
 public:
  // Shows nothing unless standard error is a terminal, or if the user is typing the input, or if the output
  // goes down a pipe to a program that may want the terminal.
  explicit Progress(const Input& input);

  void set_stage(const char* stage) { stage_ = stage; }
  // Call it before anything else goes to the terminal.
  void end() { thread_ = {}; }

 private:
  void show(const std::stop_token& stop, const Input& input) const;

  std::atomic<const char*> stage_ = "reading";
  std::jthread thread_;
};

}  // namespace sortwire::cli
