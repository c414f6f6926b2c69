// Every command and flag is defined once, in flags.cc. The help, the manual page and the completions come
// from there.
#pragma once

#include <functional>

namespace sortwire::cli {

inline constexpr int kExitDisorder = 1;
inline constexpr int kExitTrouble = 2;

struct Invocation {
  // It is empty if the help or a complaint has been printed.
  std::function<void()> run = {};
  int exit_status = 0;
};

Invocation parse_flags(int argc, char** argv);

}  // namespace sortwire::cli
