#include "client/cli/commands/commands.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include "client/cli/io/quote.h"
#include "client/cli/io/temporary_file.h"
#include "client/cli/npy/format.h"
#include "client/cli/remote/with_client.h"
#include "kernels/cpu/parallel.h"
#include "wire/limits.h"

namespace sortwire::cli {
namespace {

void print_report(const Report& report) {
  const auto in_ms = [](std::chrono::nanoseconds time) {
    return std::chrono::duration<double, std::milli>(time);
  };
  fmt::print(
      stderr,
      "sortwire: ran [{}] on [{}] by [{}]: queue {:.3}, upload {:.3}, kernels {:.3}, download {:.3}\n",
      fmt::join(report.kernels, ", "), fmt::join(report.devices, ", "),
      report.transports.empty() ? "this process" : fmt::to_string(fmt::join(transport_names(report), ", ")),
      in_ms(report.queue_time), in_ms(report.upload_time), in_ms(report.kernel_time),
      in_ms(report.download_time));
}

}  // namespace

void run_sort(const SortCommand& command) {
  // These should not fail an hour into the work.
  for (const std::string& path : command.inputs) {
    if (path != "-") check_system(access(path.c_str(), R_OK), path);
  }
  if (!command.temporary_folder.empty()) const TemporaryFile probe(command.temporary_folder);
  if (command.task == Task::kMerge && command.writes_npy())
    throw InvalidArgument("-m writes text; leave it out to write a .npy file");
  const auto thread_limit = command.most_threads ? cpu::limit_threads(*command.most_threads) : nullptr;
  Workspace workspace(command);
  // A named server may well refuse so many, which a job with no rows shows before the file is read.
  if (const size_t count = command.table.keys.size(); count > wire::kDefaultMaxColumns)
    workspace.sorter.run({.keys = std::vector<Keys>(count), .returns_keys = true}, 0);
  workspace.input.extend_to(kKiB);
  if (is_npy(workspace.input.contents()) || without_compression(command.inputs[0]).ends_with(".npy")) {
    workspace.inputs.stop_keeping();
    sort_npy(workspace);
  } else {
    (command.task == Task::kSort    ? sort_table
     : command.task == Task::kMerge ? merge_tables
                                    : check_table)(workspace);
  }
  workspace.output.commit();
  workspace.progress.end();
  for (const std::string& note : workspace.notes) fmt::print(stderr, "sortwire: note: {}\n", printable(note));
  if (command.is_verbose) print_report(workspace.sorter.report());
}

}  // namespace sortwire::cli
