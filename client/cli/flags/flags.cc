#include "client/cli/flags/flags.h"

#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdlib>
#include <map>
#include <ranges>
#include <regex>

#include "client/cli/commands/commands.h"
#include "client/cli/flags/usage.h"
#include "client/cli/io/quote.h"
#include "client/cli/remote/remote.h"
#include "kernels/core/error.h"
#include "wire/machine_limits.h"

namespace sortwire::cli {
namespace {

constexpr const char* kExamples = R"(Examples:
  sortwire sort numbers.txt
  sortwire sort -k city -k price:desc prices.csv -o prices.csv
  sortwire sort -t: -k3,3n /etc/passwd
  sortwire sort -S 2G -k time 2024.csv.gz 2025.csv.gz -o all.csv.zst
  sortwire topk 10 -k score results.csv
  sortwire topk 3 -k price --group-by city prices.csv
  sortwire argsort -r scores.npy -o order.npy
  sortwire topk 50 logits.npy --indices --server gpu-host:50051)";

void add_server_flags(CLI::App& app, ServerChoice& server) {
  const auto add = [&](const char* flag, std::string& variable, const char* name, const char* type,
                       const char* help) {
    app.add_option(flag, variable, help)->envname(name)->type_name(type)->group("Server");
  };
  Credentials& credentials = server.credentials;
  add("--server", server.addresses, "SORTWIRE_SERVER", "ADDR",
      "HOST:PORT or unix:PATH, or several with commas (default: sort on this machine)");
  add("--token-file", credentials.token_file, "SORTWIRE_TOKEN_FILE", "FILE", "Send its first token");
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

// As in GNU sort, a number alone counts KiB.
uint64_t parse_size(const std::string& text) {
  static const std::regex form(R"((\d{1,15}(?:\.\d{1,9})?) ?(?:(%)|(b)|([KMGT])(?:i?B)?)?)",
                               std::regex::icase);
  std::smatch match;
  if (text.size() > 64 || !std::regex_match(text, match, form) || std::stod(match[1]) == 0)
    throw InvalidArgument("-S is ", quote(text),
                          "; expected a size such as 200M or 4G, or a share of the memory such as 25%");
  const size_t power = match[3].matched    ? 0
                       : !match[4].matched ? 1
                                           : std::string_view("kmgt").find(lower_case(*match[4].first)) + 1;
  const uint64_t unit = match[2].matched ? memory_limit() / 100 : uint64_t{1} << 10 * power;
  return static_cast<uint64_t>(std::clamp(std::stod(match[1]) * static_cast<double>(unit), 1.0, 0x1p60));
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

void add_key_flags(CLI::App& app, SortCommand& command) {
  TableOptions& table = command.table;
  const auto add_keys = [&table](const std::vector<std::string>& keys) {
    for (const std::string& key : keys) table.keys.push_back(KeyOption::parse(key));
  };
  app.add_option_function<std::vector<std::string>>(
         "-k,--key", add_keys,
         "A column's name, or its number from 1, then any of :asc :desc :num :text :date :duration :size "
         ":version "
         ":locale. Or a key of GNU sort's, such as 2,3nr. May be repeated, and names may be "
         "listed with commas")
      ->allow_extra_args(false)
      ->type_name("COLUMN");
  app.add_flag("-r,--reverse", command.is_reversed, "Reverse the keys that have no direction of their own");
  app.add_flag("-u,--unique", command.is_unique, "Keep only the first row of each key");
  const auto add_letter = [&](const char* names, const char* help) {
    app.add_flag_callback(names, [&table, names] { table.letters += names[1]; }, help);
  };
  add_letter("-n,--numeric-sort", "Keys are numbers");
  add_letter("-g,--general-numeric-sort", "Keys are numbers, perhaps with exponents");
  add_letter("-h,--human-numeric-sort", "Keys are sizes such as 5K and 1G");
  add_letter("-V,--version-sort", "Keys are versions such as 1.9.2 and 1.10");
  add_letter("-M,--month-sort", "Keys are the English names of months");
  add_letter("-f,--ignore-case", "Compare a to z as A to Z");
  add_letter("-d,--dictionary-order", "Compare only letters, digits and blanks");
  add_letter("-i,--ignore-nonprinting", "Compare only printable ASCII");
  add_letter("-b,--ignore-leading-blanks", "Skip the blanks that start a key");
  const std::map<std::string, char> orders = {
      {"numeric", 'n'}, {"general-numeric", 'g'}, {"human-numeric", 'h'}, {"version", 'V'}, {"month", 'M'}};
  app.add_option_function<std::string>(
         "--sort", [&table, orders](const std::string& name) { table.letters += orders.at(name); },
         "Another way to write -n, -g, -h, -V or -M")
      ->check(CLI::IsMember(orders).description(""))
      ->type_name(CLI::IsMember(orders).get_description());
  app.add_flag_callback("-s,--stable", [] {}, "Changes nothing: equal keys always keep their order");
}

void add_layout_flags(CLI::App& app, TableOptions& table) {
  app.add_option_function<std::string>(
         "-t,--field-separator", [&table](const std::string& text) { table.dialect = parse_separator(text); },
         "One character, or tab, blanks or none (default: found from the file)")
      ->type_name("SEP");
  app.add_flag("-z,--zero-terminated", table.ends_rows_with_zero,
               "Rows end with a zero byte, not a line feed");
  app.add_flag_callback("--header", [&table] { table.has_header = true; }, "The first row names the columns");
  app.add_flag_callback(
         "--no-header", [&table] { table.has_header = false; }, "Every line is a row")
      ->excludes("--header");
  app.add_flag_callback(
      "--quotes", [&table] { table.has_quotes = true; }, "A cell in quotes may hold anything");
  app.add_flag_callback(
         "--no-quotes", [&table] { table.has_quotes = false; }, "A quote is a letter like any other")
      ->excludes("--quotes");
  const auto add_count = [&](const char* flag, auto& count, const char* help) {
    app.add_option_function<std::string>(
           flag, [&count, flag](const std::string& text) { count = parse_count(text, flag, 0); }, help)
        ->type_name("N");
  };
  add_count("--title-lines", table.title_lines, "So many lines come before the table, and stay on top");
  add_count("--footer-lines", table.footer_lines, "So many lines come after the table, and stay at the end");
  app.add_flag("--keep-empty-rows", table.keeps_empty_rows,
               "Blank lines, and those of only separators, are rows");
}

void add_cell_flags(CLI::App& app, SortCommand& command) {
  TableOptions& table = command.table;
  const auto add_tokens = [&table](const std::vector<std::string>& tokens) {
    for (const std::string& token : tokens) table.missing_cells.emplace_back(trim(token));
  };
  app.add_option_function<std::vector<std::string>>("--na", add_tokens,
                                                    "A cell with this text is missing. May be repeated")
      ->allow_extra_args(false)
      ->type_name("TOKEN");
  add_choice<Reading>(app, "--decimal", table.decimal_mark,
                      {{"point", Reading::kDecimalPoint}, {"comma", Reading::kDecimalComma}},
                      "The decimal mark, where 1,234 could be read either way");
  add_choice<Reading>(
      app, "--date-order", table.date_order,
      {{"dmy", Reading::kDayFirst}, {"mdy", Reading::kMonthFirst}, {"ymd", Reading::kYearFirst}},
      "Where 01/02/2024 could be read either way");
  app.add_option("--encoding", command.encoding, "Convert the input from this, such as UTF-16, to UTF-8")
      ->type_name("NAME");
}

void add_sort_flags(CLI::App& app, SortCommand& command) {
  app.set_help_flag("--help", "Print this help message and exit");
  app.add_option("FILE", command.inputs,
                 "The files of one table, or a .npy file; any may be compressed (default: standard input)")
      ->type_name("");
  app.add_option(
         "-o,--output", command.output,
         "Write to this file, which may be an input; as .npy, .gz, .zst, .bz2 or .xz if it is named so")
      ->type_name("FILE");
  app.add_option_function<std::string>(
         "-S,--buffer-size", [&command](const std::string& text) { command.memory = parse_size(text); },
         "Use about this much memory, such as 200M or 25% (default: half of what is available)")
      ->type_name("SIZE");
  app.add_option("-T,--temporary-directory", command.temporary_folder,
                 "For what does not fit in memory (default: TMPDIR or /tmp)")
      ->type_name("DIR");
  app.add_option_function<std::string>(
         "--parallel",
         [&command](const std::string& text) {
           command.most_threads = std::min<uint64_t>(parse_count(text, "--parallel", 1), INT16_MAX);
         },
         "Sort on at most so many threads (default: one for each core)")
      ->type_name("N");
  app.add_flag("-v,--verbose", command.is_verbose,
               "Say on standard error which kernels ran, where, and for how long");
  app.option_defaults()->group("Order");
  add_key_flags(app, command);
  app.option_defaults()->group("Table");
  add_layout_flags(app, command.table);
  add_cell_flags(app, command);
  add_server_flags(app, command.server);
}

void add_flags_for_sorted_input(CLI::App& app, SortCommand& command) {
  app.add_flag_callback(
         "-m,--merge", [&command] { command.task = Task::kMerge; }, "The files are each in order already")
      ->group("Options");
  app.add_flag_callback(
         "-c,--check", [&command] { command.task = Task::kCheck; },
         "Write nothing, and exit with 1 if the rows are out of order")
      ->group("Options")
      ->excludes("-m", "-o");
  app.add_flag_callback(
         "-C", [&command] { command.task = Task::kCheckQuietly; }, "As -c, with no message")
      ->group("Options")
      ->excludes("-m", "-o", "-c");
}

void put_groups_first(const std::vector<std::string>& groups, std::vector<KeyOption>& keys) {
  if (!groups.empty() && keys.empty())
    throw InvalidArgument("--group-by needs -k, to name the column that is compared within each group");
  for (const std::string& group : groups | std::views::reverse)
    keys.insert(keys.begin(), KeyOption::parse(group))->makes_groups = true;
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

Usage usage_of(const CLI::App& app) {
  Usage usage{app.get_name(), app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    Usage::Flag flag{.value = option->get_items_expected_max() == 0 ? "" : option->get_type_name(),
                     .help = option->get_description(),
                     .variable = option->get_envname(),
                     .group = option->get_group(),
                     .is_required = option->get_required()};
    for (const std::string& name : option->get_snames()) flag.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) flag.names.push_back("--" + name);
    if (flag.names.empty()) flag.value = option->get_name();
    (flag.names.empty() ? usage.operands : usage.flags).push_back(flag);
  }
  for (const CLI::App* command : app.get_subcommands({})) usage.commands.push_back(usage_of(*command));
  return usage;
}

}  // namespace

Invocation parse_flags(int argc, char** argv) {
  CLI::App app("Stable sort, argsort and top-k, on a GPU or the CPU.", "sortwire");
  app.set_version_flag("--version", "sortwire " SORTWIRE_VERSION);
  app.require_subcommand(0, 1);
  app.footer(kExamples);
  std::string (*generate)(const Usage&) = nullptr;
  add_choice<decltype(generate)>(app, "--generate", generate,
                                 {{"man", manual_page},
                                  {"bash", bash_completions},
                                  {"zsh", zsh_completions},
                                  {"fish", fish_completions}},
                                 "Print the manual page, or the completions for a shell");

  SortCommand command;
  std::string k;
  std::string skip = "0";
  std::vector<std::string> groups;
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
  topk.add_option("--group-by", groups,
                  "Keep K rows for each value of this column, which is written as for -k. May be repeated")
      ->allow_extra_args(false)
      ->type_name("COLUMN")
      ->group("Order")
      ->excludes("-u");
  add_flags_for_sorted_input(sort, command);
  add_server_flags(status, command.server);
  // CLI11 would take the next word for its value.
  if (std::count(argv, argv + argc, std::string_view("--na=")) > 0)
    throw InvalidArgument("--na= has no token; an empty cell is missing already");
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty() && generate == nullptr)
      throw CLI::RequiredError("A command (sort, argsort, topk, status or bench)");
  } catch (const CLI::ParseError& error) {
    return {.exit_status = app.exit(error) == 0 ? EXIT_SUCCESS : kExitTrouble};
  }
  if (generate != nullptr) {
    Usage usage = usage_of(app);
    usage.examples = std::strchr(kExamples, '\n') + 1;
    return {[text = generate(usage)] { fmt::print("{}", text); }};
  }
  if (bench.parsed()) return {[=] { remote().run_bench(bench_command, command.server); }};
  if (status.parsed()) return {[=] { remote().run_status(command.server); }};

  put_groups_first(groups, command.table.keys);
  command.skip = parse_count(skip, "--skip", 0);
  if (topk.parsed()) command.k = command.skip + std::min(parse_count(k, "K", 0), UINT64_MAX - command.skip);
  if (topk.parsed() && !wants_smallest) command.direction = Direction::kDescending;
  if (argsort.parsed() || wants_indices) command.wanted = Wanted::kIndices;
  command.memory = std::max(command.memory != 0 ? command.memory : available_memory() / 2, 16 * kKiB);
  return {[=] { run_sort(command); }};
}

}  // namespace sortwire::cli
