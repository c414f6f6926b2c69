#include <csignal>
#include <iostream>

#include "client/cli/commands/commands.h"
#include "client/cli/flags/flags.h"
#include "client/cli/io/quote.h"

namespace {

int fail(const char* message, int exit_status) {
  if (*message != '\0') std::cerr << "sortwire: " << sortwire::cli::printable(message) << '\n';
  return exit_status;
}

}  // namespace

int main(int argc, char** argv) try {
  std::signal(SIGXFSZ, SIG_IGN);  // A write past `ulimit -f` then fails like any other.
  const sortwire::cli::Invocation invocation = sortwire::cli::parse_flags(argc, argv);
  if (invocation.run) invocation.run();
  return invocation.exit_status;
} catch (const sortwire::cli::Disorder& disorder) {
  return fail(disorder.what(), sortwire::cli::kExitDisorder);
} catch (const std::bad_alloc&) {
  return fail("there is not enough memory; a sort takes less with a smaller -S, such as -S 100M",
              sortwire::cli::kExitTrouble);
} catch (const std::exception& error) {
  return fail(error.what(), sortwire::cli::kExitTrouble);
}
