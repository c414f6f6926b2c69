// The log: one line for each event, on standard error, whatever a message holds. Nobody who logs waits for
// its reader: lines that find the queue full are dropped.
#pragma once

#include <spdlog/spdlog.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>

namespace sortwire::server {

// Sets up spdlog's default logger, and sends gRPC's own messages there too.
void start_logging(const std::string& level, bool is_json);

// Waits a second at most for the queue to empty.
void flush_log();
uint64_t dropped_log_lines();

// One whose text is empty is left out.
struct LogField {
  const char* name;
  std::variant<std::string_view, double> value;
};

void log_with_fields(spdlog::level::level_enum level, std::string_view message,
                     std::initializer_list<LogField> fields);

}  // namespace sortwire::server
