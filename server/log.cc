#include "server/log.h"

#include <google/protobuf/stubs/common.h>
#include <grpc/support/log.h>
#include <spdlog/fmt/chrono.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <nlohmann/json.hpp>
#include <span>

// A recent Abseil proves nothing: Debian 13 has one beside a gRPC and a protobuf that do not log through it.
#if GOOGLE_PROTOBUF_VERSION >= 4022000
#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log_sink_registry.h>
#else
#include <google/protobuf/stubs/logging.h>
#endif

namespace sortwire::server {
namespace {

using Json = nlohmann::ordered_json;

// spdlog formats on the thread that logs.
thread_local std::span<const LogField> current_fields;

// Printable ASCII alone.
std::string escaped(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

class Formatter final : public spdlog::formatter {
 public:
  explicit Formatter(bool is_json) : is_json_(is_json) {}

  void format(const spdlog::details::log_msg& event, spdlog::memory_buf_t& line) override {
    const auto milliseconds = std::chrono::floor<std::chrono::milliseconds>(event.time.time_since_epoch());
    const std::string time =
        fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(milliseconds.count() / 1000), milliseconds.count() % 1000);
    const std::string level = spdlog::level::to_string_view(event.level).data();
    const Json message = std::string(event.payload.begin(), event.payload.end());
    Json fields = is_json_ ? Json{{"time", time}, {"level", level}, {"message", message}} : Json::object();
    for (const LogField& field : current_fields)
      std::visit([&](const auto& value) { fields[field.name] = value; }, field.value);

    const auto end = std::back_inserter(line);
    if (is_json_) return void(fmt::format_to(end, "{}\n", escaped(fields)));
    const std::string quoted = escaped(message);
    fmt::format_to(end, "{} {} {}", time, level, quoted.substr(1, quoted.size() - 2));
    for (const auto& field : fields.items())
      fmt::format_to(end, " {}={}", field.key(), escaped(field.value()));
    line.push_back('\n');
  }

  std::unique_ptr<spdlog::formatter> clone() const override { return std::make_unique<Formatter>(is_json_); }

 private:
  const bool is_json_;
};

// These can quote what a client sent.
void log_library_message(std::string_view text) { spdlog::warn("gRPC: {}", text); }

#if GOOGLE_PROTOBUF_VERSION >= 4022000
void capture_library_logs() {
  struct Sink final : absl::LogSink {
    void Send(const absl::LogEntry& entry) override {
      if (entry.log_severity() > absl::LogSeverity::kInfo)
        log_library_message(std::string(entry.text_message()));
    }
  };
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(new Sink());
}
#else
void capture_library_logs() {
  gpr_set_log_function([](gpr_log_func_args* entry) { log_library_message(entry->message); });
  google::protobuf::SetLogHandler([](google::protobuf::LogLevel, const char*, int, const std::string& text) {
    log_library_message(text);
  });
}
#endif

}  // namespace

void start_logging(const std::string& level, bool is_json) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("sortwire"));
  spdlog::set_formatter(std::make_unique<Formatter>(is_json));
  spdlog::set_level(spdlog::level::from_str(level));
  capture_library_logs();
}

void log_with_fields(spdlog::level::level_enum level, std::string_view message,
                     std::initializer_list<LogField> fields) {
  current_fields = fields;
  spdlog::log(level, "{}", message);
  current_fields = {};
}

}  // namespace sortwire::server
