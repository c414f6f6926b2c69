#include "client/cli/commands.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include "client/cli/input.h"
#include "client/cli/npy.h"
#include "client/cli/number_lines.h"
#include "client/cli/output.h"
#include "client/cli/with_client.h"
#include "client/cli/write_tensor.h"

namespace sortwire::cli {
namespace {

// With fewer keys, the CPU is done before a GPU has started.
constexpr uint64_t kKeysToRepayAGpu = uint64_t{1} << 26;

void print_report(const Report& report) {
  const auto in_ms = [](std::chrono::nanoseconds time) {
    return std::chrono::duration<double, std::milli>(time);
  };
  fmt::print(stderr,
             "sortwire: ran [{}] on [{}] by [{}]: queue {:.3}, upload {:.3}, kernels {:.3}, download {:.3}\n",
             fmt::join(report.kernels, ", "), fmt::join(report.devices, ", "),
             fmt::join(transport_names(report), ", "), in_ms(report.queue_time), in_ms(report.upload_time),
             in_ms(report.kernel_time), in_ms(report.download_time));
}

// Sorts an array of `shape` along its last axis. Returns the first key column, or i64 indices as NumPy would.
Tensor sort_keys(const SortCommand& command, std::vector<Keys> keys, std::vector<uint64_t> shape,
                 Wanted wanted) {
  const bool wants_indices = wanted == Wanted::kIndices;
  const KeyType key_type = keys[0].order.type;
  const uint64_t count = keys[0].bytes.size() / width_of(key_type);
  const Request request{.keys = std::move(keys),
                        .rows = Rows::of_length(shape.back()),
                        .k = command.k,
                        .returns_keys = !wants_indices,
                        .index_type = wants_indices ? std::optional(IndexType::kI64) : std::nullopt};
  Result result = with_client(command.server, count < kKeysToRepayAGpu ? "cpu" : "auto", {},
                              [&](const Client& client) { return client.run(request); });
  if (command.is_verbose) print_report(result.report);

  shape.back() = std::min(shape.back(), command.k.value_or(UINT64_MAX));
  Tensor sorted{.type = wants_indices ? KeyType::kI64 : key_type,
                .shape = std::move(shape),
                .storage = std::move(wants_indices ? result.indices : result.keys.at(0))};
  sorted.data = sorted.storage;
  return sorted;
}

bool writes_npy(const SortCommand& command) { return command.output.ends_with(".npy"); }

void write_numbers(const SortCommand& command, const Tensor& tensor, Output& output) {
  writes_npy(command) ? write_as_npy(tensor, output) : write_as_text(tensor, output);
}

void sort_npy(const SortCommand& command, const Input& input, Output& output) {
  Tensor tensor = read_npy(input.contents(), input.name());
  if (tensor.shape.empty()) tensor.shape = {1};
  Tensor sorted =
      sort_keys(command, {{{tensor.type, command.direction}, tensor.data}}, tensor.shape, command.wanted);
  sorted.is_bool = tensor.is_bool && command.wanted == Wanted::kKeys;
  write_numbers(command, sorted, output);
}

void sort_text(const SortCommand& command, const Input& input, Output& output) {
  const NumberLines lines(input.contents(), input.name());
  std::vector<Keys> keys = lines.keys(command.direction);
  if (command.wanted == Wanted::kKeys && writes_npy(command) && keys.size() > 1) {
    throw InvalidArgument(input.name(),
                          ": no NumPy type holds all of its numbers exactly; write text, or use argsort");
  }
  if (command.wanted == Wanted::kIndices || writes_npy(command)) {
    return write_numbers(command, sort_keys(command, std::move(keys), {lines.size()}, command.wanted),
                         output);
  }
  const Tensor order = sort_keys(command, std::move(keys), {lines.size()}, Wanted::kIndices);
  for (const uint64_t row : order.storage.as<uint64_t>()) {
    output.write(lines.line(row));
    output.write(lines.line_ending());
  }
}

void print_status(const std::string& server, const ServerInfo& info) {
  const auto use = [](uint64_t used, uint64_t total) {
    return concat(format_bytes(used), " of ", format_bytes(total), " in use");
  };
  fmt::print("server       {}\n", server);
  fmt::print("version      {}\n", info.version);
  fmt::print("host memory  {}; one job may take {}\n",
             use(info.host_memory_in_use_bytes, info.host_memory_bytes), format_bytes(info.max_job_bytes));
  fmt::print("buffers      {}; {}\n", use(info.buffer_memory_in_use_bytes, info.buffer_memory_bytes),
             info.shared_socket.empty() ? "remote only" : "shared through " + info.shared_socket);
  for (const DeviceInfo& device : info.devices) {
    fmt::print("{:<12} {}{}\n", device.name, device.description,
               device.memory_bytes == 0 ? "" : "; " + use(device.memory_in_use_bytes, device.memory_bytes));
  }
}

}  // namespace

void run_sort(const SortCommand& command) {
  const Input input(command.input);
  Output output(command.output);
  is_npy(input.contents()) || command.input.ends_with(".npy") ? sort_npy(command, input, output)
                                                              : sort_text(command, input, output);
  output.commit();
}

void run_status(const std::string& servers) {
  const auto describe = [](const Client& client) { return client.server_info(); };
  if (servers.empty()) {
    return print_status("private (name another with --server or SORTWIRE_SERVER)",
                        with_client("", "auto", {}, describe));
  }
  for (const char* gap = ""; const std::string& address : Client(servers).addresses()) {
    fmt::print("{}", std::exchange(gap, "\n"));
    print_status(address, Client(address).server_info());
  }
}

}  // namespace sortwire::cli
