#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdlib>
#include <iostream>

#include "client/cli/commands.h"
#include "kernels/core/error.h"

namespace sortwire::cli {
namespace {

constexpr int kExitTrouble = 2;

constexpr const char* kExamples = R"(Examples:
  sortwire sort numbers.txt
  sortwire argsort -r scores.npy -o order.npy
  sortwire topk 50 logits.npy --indices --server gpu-host:50051)";

void add_server_flag(CLI::App& app, std::string& server) {
  app.add_option("--server", server, "HOST:PORT or unix:PATH (default: start a private server)")
      ->envname("SORTWIRE_SERVER")
      ->type_name("ADDR");
}

void add_sort_flags(CLI::App& app, SortCommand& command, bool& is_reversed) {
  app.add_option("FILE", command.input,
                 "A .npy file, or text with one number on each line (default: standard input)")
      ->type_name("");
  app.add_flag("-r,--reverse", is_reversed, "Reverse the order; equal keys still keep theirs");
  app.add_option("-o,--output", command.output, "Write to this file, as .npy if it is named so")
      ->type_name("OUT");
  app.add_flag("-v,--verbose", command.is_verbose,
               "Say on standard error which kernels ran, where, and for how long");
  add_server_flag(app, command.server);
}

// CLI11 would read "010" as octal and "-1" as a huge count.
uint64_t parse_k(const std::string& text) {
  uint64_t k = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), k);
  if (error != std::errc() || stop != text.data() + text.size())
    throw InvalidArgument("K is \"", text, "\"; expected a count, 0 or more");
  return k;
}

int run(int argc, char** argv) {
  CLI::App app("Stable sort, argsort and top-k, on a GPU or the CPU.", "sortwire");
  app.set_version_flag("--version", "sortwire " SORTWIRE_VERSION);
  app.require_subcommand(0, 1);

  SortCommand command;
  std::string k;
  bool is_reversed = false;
  bool wants_smallest = false;
  bool wants_indices = false;
  CLI::App& sort = *app.add_subcommand("sort", "Write the numbers in ascending order");
  CLI::App& argsort = *app.add_subcommand("argsort", "Write the indices, from 0, that sort the numbers");
  CLI::App& topk = *app.add_subcommand("topk", "Write the K largest numbers, largest first");
  CLI::App& status = *app.add_subcommand("status", "Describe a server's devices and memory");
  topk.add_option("K", k, "How many to keep of each row")->required()->type_name("");
  topk.add_flag("--smallest", wants_smallest, "The smallest, smallest first");
  topk.add_flag("--indices", wants_indices, "Write indices in place of the numbers");
  for (CLI::App* subcommand : {&sort, &argsort, &topk}) add_sort_flags(*subcommand, command, is_reversed);
  add_server_flag(status, command.server);
  app.footer(kExamples);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command (sort, argsort, topk or status)");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kExitTrouble;
  }

  if (topk.parsed()) command.k = parse_k(k);
  if ((topk.parsed() && !wants_smallest) != is_reversed) command.direction = Direction::kDescending;
  if (argsort.parsed() || wants_indices) command.wanted = Wanted::kIndices;
  status.parsed() ? run_status(command.server) : run_sort(command);
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace sortwire::cli

int main(int argc, char** argv) {
  try {
    return sortwire::cli::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "sortwire: " << error.what() << '\n';
    return sortwire::cli::kExitTrouble;
  }
}
