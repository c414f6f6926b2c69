#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdlib>
#include <iostream>
#include <map>

#include "client/cli/bench/bench.h"
#include "client/cli/commands.h"
#include "kernels/core/error.h"
#include "wire/runtime.h"

namespace sortwire::cli {
namespace {

constexpr int kExitTrouble = 2;

constexpr const char* kExamples = R"(Examples:
  sortwire sort numbers.txt
  sortwire sort -k city -k price:desc prices.csv -o prices.csv
  sortwire sort -t: -k3,3n /etc/passwd
  sortwire topk 10 -k score results.csv
  sortwire argsort -r scores.npy -o order.npy
  sortwire topk 50 logits.npy --indices --server gpu-host:50051)";

void add_server_flags(CLI::App& app, ServerChoice& server) {
  const auto add = [&](const char* flag, std::string& variable, const char* name, const char* type,
                       const char* help) {
    app.add_option(flag, variable, help)->envname(name)->type_name(type)->group("Server");
  };
  Credentials& credentials = server.credentials;
  add("--server", server.addresses, "SORTWIRE_SERVER", "ADDR",
      "HOST:PORT or unix:PATH, or several with commas (default: start a private server)");
  add("--token-file", credentials.token_file, "SORTWIRE_TOKEN_FILE", "FILE",
      "Send its first line as a bearer token");
  app.add_flag("--tls", credentials.tls, "Use TLS, as any of the flags below does too")
      ->envname("SORTWIRE_TLS")
      ->group("Server");
  add("--tls-ca", credentials.tls_ca, "SORTWIRE_TLS_CA", "FILE", "Trust these CAs, in place of the system's");
  add("--tls-client-cert", credentials.tls_client_cert, "SORTWIRE_TLS_CLIENT_CERT", "FILE", "For mutual TLS");
  add("--tls-client-key", credentials.tls_client_key, "SORTWIRE_TLS_CLIENT_KEY", "FILE",
      "That certificate's key");
  add("--tls-server-name", credentials.tls_server_name, "SORTWIRE_TLS_SERVER_NAME", "NAME",
      "The name on the server's certificate, if not its address");
}

// CLI11 would read "010" as octal and "-1" as a huge count.
uint64_t parse_count(std::string_view text, std::string_view name, uint64_t least) {
  uint64_t count = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || stop != text.data() + text.size() || count < least) {
    throw InvalidArgument(name, " is \"", text, "\"; expected a count, ", least, " or more");
  }
  return count;
}

template <typename Enum>
void add_choice(CLI::App& app, const char* flag, auto& variable, const std::map<std::string, Enum>& choices,
                const char* help) {
  CLI::IsMember is_choice(choices);
  const std::string names = is_choice.get_description();
  app.add_option_function<std::string>(
         flag, [&variable, choices](const std::string& name) { variable = choices.at(name); }, help)
      ->check(is_choice.description(""))
      ->type_name(names);
}

void add_table_flags(CLI::App& app, TableOptions& table) {
  const auto add_keys = [&table](const std::vector<std::string>& keys) {
    for (const std::string& key : keys) table.keys.push_back(KeyOption::parse(key));
  };
  app.add_option_function<std::vector<std::string>>(
         "-k,--key", add_keys,
         "A column's name, or its number from 1, then any of :asc :desc :num :text :date :duration. "
         "May be repeated")
      ->allow_extra_args(false)
      ->type_name("COLUMN");
  app.add_option_function<std::string>(
         "-t,--field-separator", [&table](const std::string& text) { table.dialect = parse_separator(text); },
         "One character, or tab, blanks or none (default: found from the file)")
      ->type_name("SEP");
  app.add_flag_callback("--header", [&table] { table.has_header = true; }, "The first row names the columns");
  app.add_flag_callback(
         "--no-header", [&table] { table.has_header = false; }, "Every line is a row")
      ->excludes("--header");
  app.add_flag_callback(
      "--quotes", [&table] { table.has_quotes = true; }, "A cell in quotes may hold anything");
  app.add_flag_callback(
         "--no-quotes", [&table] { table.has_quotes = false; }, "A quote is a letter like any other")
      ->excludes("--quotes");
  app.add_option_function<std::string>(
         "--title-lines",
         [&table](const std::string& text) { table.title_lines = parse_count(text, "--title-lines", 0); },
         "So many lines come before the table, and stay on top")
      ->type_name("N");
  add_choice<Reading>(app, "--decimal", table.decimal_mark,
                      {{"point", Reading::kDecimalPoint}, {"comma", Reading::kDecimalComma}},
                      "The decimal mark, where 1,234 could be read either way");
  add_choice<Reading>(
      app, "--date-order", table.date_order,
      {{"dmy", Reading::kDayFirst}, {"mdy", Reading::kMonthFirst}, {"ymd", Reading::kYearFirst}},
      "Where 01/02/2024 could be read either way");
  app.add_flag("-n,-g,--numeric-sort,--general-numeric-sort", table.is_numeric,
               "Keys with no type of their own are numbers");
  app.add_flag_callback("-s,--stable", [] {}, "Changes nothing: equal keys always keep their order");
}

void add_sort_flags(CLI::App& app, SortCommand& command) {
  app.add_option("FILE", command.input, "A table or a .npy file (default: standard input)")->type_name("");
  app.add_flag("-r,--reverse", command.is_reversed, "Reverse the keys that have no direction of their own");
  app.add_flag("-u,--unique", command.is_unique, "Keep only the first row of each key");
  app.add_option("-o,--output", command.output,
                 "Write to this file, which may be the input; as .npy if it is named so")
      ->type_name("OUT");
  add_table_flags(app, command.table);
  app.add_option("--encoding", command.encoding, "Convert the input from this, such as UTF-16, to UTF-8")
      ->type_name("NAME");
  app.add_flag("-v,--verbose", command.is_verbose,
               "Say on standard error which kernels ran, where, and for how long");
  add_server_flags(app, command.server);
}

void add_bench_flags(CLI::App& app, BenchCommand& command) {
  LoadShape& shape = command.shape;
  std::map<std::string, KeyType> types;
  for (const KeyTraits& traits : kKeyTraits) types.emplace(traits.name, traits.type);
  const auto set_shape = [&shape](const std::string& text) {
    const size_t cross = text.find('x');
    if (cross != std::string::npos) shape.rows = parse_count(text.substr(0, cross), "ROWS in --shape", 1);
    shape.length = parse_count(text.substr(cross + 1), "LENGTH in --shape", 1);
  };
  const auto set_k = [&shape](const std::string& text) { shape.k = parse_count(text, "-k", 1); };
  add_choice<Operation>(
      app, "--op", shape.operation,
      {{"sort", Operation::kSort}, {"argsort", Operation::kArgsort}, {"topk", Operation::kTopK}},
      "Default argsort");
  add_choice(app, "--type", shape.type, types, "Default f32");
  app.add_option_function<std::string>("--shape", set_shape, "Default 1x1024")->type_name("[ROWSx]LENGTH");
  app.add_option_function<std::string>("-k", set_k, "For topk (default 50)")->type_name("K");
  app.add_option("--concurrency", command.concurrency, "Callers, up to 1024 (default 1)")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
  app.add_option("--burst", command.burst,
                 "Calls to make back to back before checking them, up to 64 (default 1)")
      ->check(CLI::Range(1, 64).description(""))
      ->type_name("N");
  app.add_option("--duration", command.seconds, "Default 5")->type_name("SECONDS");
  std::map<std::string, Transport> transports;
  for (const Transport transport :
       {Transport::kAuto, Transport::kUnary, Transport::kStream, Transport::kRemote, Transport::kShared})
    transports.emplace(name_of(transport), transport);
  add_choice(app, "--transport", command.options.transport, transports, "Default auto");
  app.add_option("--connections", command.options.connections, "To each server, for large jobs (default 8)")
      ->check(CLI::Range(size_t{1}, kMaxConnections).description(""))
      ->type_name("N");
  add_choice<Memory>(
      app, "--memory", command.memory,
      {{"ordinary", Memory::kOrdinary}, {"shared", Memory::kShared}, {"uploaded", Memory::kUploaded}},
      "Where the keys are (default ordinary)");
  app.add_flag("--json", command.writes_json, "Write the figures as JSON");
}

int run(int argc, char** argv) {
  CLI::App app("Stable sort, argsort and top-k, on a GPU or the CPU.", "sortwire");
  app.set_version_flag("--version", "sortwire " SORTWIRE_VERSION);
  app.require_subcommand(0, 1);
  app.footer(kExamples);

  SortCommand command;
  std::string k;
  std::string skip = "0";
  bool wants_smallest = false;
  bool wants_indices = false;
  CLI::App& sort = *app.add_subcommand("sort", "Write the rows in ascending order");
  CLI::App& argsort = *app.add_subcommand("argsort", "Write the indices, from 0, that sort the rows");
  CLI::App& topk = *app.add_subcommand("topk", "Write the K rows with the largest keys, largest first");
  CLI::App& status = *app.add_subcommand("status", "Describe a server's devices and memory");
  CLI::App& bench =
      *app.add_subcommand("bench", "Load a server with checked jobs, and report throughput and latency");
  BenchCommand bench_command;
  add_bench_flags(bench, bench_command);
  add_server_flags(bench, command.server);
  topk.add_option("K", k, "How many to keep of each row")->required()->type_name("");
  topk.add_option("--skip", skip, "Leave out the first N, and keep the K that follow")->type_name("N");
  topk.add_flag("--smallest", wants_smallest, "The smallest, smallest first");
  topk.add_flag("--indices", wants_indices, "Write indices in place of the rows");
  for (CLI::App* subcommand : {&sort, &argsort, &topk}) add_sort_flags(*subcommand, command);
  add_server_flags(status, command.server);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty())
      throw CLI::RequiredError("A command (sort, argsort, topk, status or bench)");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kExitTrouble;
  }

  command.skip = parse_count(skip, "--skip", 0);
  if (topk.parsed()) command.k = command.skip + std::min(parse_count(k, "K", 0), UINT64_MAX - command.skip);
  if (topk.parsed() && !wants_smallest) command.direction = Direction::kDescending;
  if (argsort.parsed() || wants_indices) command.wanted = Wanted::kIndices;
  if (bench.parsed()) {
    run_bench(bench_command, command.server);
  } else if (status.parsed()) {
    run_status(command.server);
  } else {
    run_sort(command);
  }
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace sortwire::cli

int main(int argc, char** argv) {
  setenv("GRPC_VERBOSITY", "NONE",
         0);  // It would repeat each failed handshake that the error goes on to name.
  sortwire::wire::turn_off_event_engine();
  try {
    return sortwire::cli::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "sortwire: " << error.what() << '\n';
    return sortwire::cli::kExitTrouble;
  }
}
