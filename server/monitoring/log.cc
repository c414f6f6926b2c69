#include "server/monitoring/log.h"

#include <google/protobuf/stubs/common.h>
#include <grpc/support/log.h>
#include <poll.h>
#include <spdlog/fmt/chrono.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <nlohmann/json.hpp>
#include <span>
#include <thread>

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

// The result has only printable ASCII.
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
    for (const LogField& field : current_fields) {
      if (field.value != decltype(field.value)(std::string_view()))
        std::visit([&](const auto& value) { fields[field.name] = value; }, field.value);
    }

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

std::atomic<uint64_t> dropped_count = 0;

// Returns whether all was written. It does not use stdio, whose lock an exit would wait for.
bool write_line(std::string_view line) {
  while (!line.empty()) {
    const ssize_t count = write(STDERR_FILENO, line.data(), line.size());
    if (count < 0 && errno != EAGAIN && errno != EINTR) return false;
    if (pollfd writable{STDERR_FILENO, POLLOUT}; count < 0) poll(&writable, 1, -1);
    line.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

// spdlog's own queue formats on its worker, which has no fields, and waits for that worker at the exit.
class QueuedSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  [[noreturn]] void write_lines(spdlog::logger& logger) {
    for (uint64_t reported = 0;;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return !lines_.empty(); });
      const std::string& line = lines_.front();
      lock.unlock();
      const bool is_written = write_line(line);
      if (!is_written) ++dropped_count;
      lock.lock();
      lines_.pop_front();
      if (!lines_.empty()) continue;
      changed_.notify_all();
      lock.unlock();
      if (const uint64_t count = dropped_count; is_written && count > reported)
        logger.warn("{} lines were dropped, because the log was not read",
                    count - std::exchange(reported, count));
    }
  }

 private:
  void sink_it_(const spdlog::details::log_msg& event) override {
    constexpr size_t kMostLines = 4096;
    if (lines_.size() == kMostLines) return void(++dropped_count);
    spdlog::memory_buf_t line;
    formatter_->format(event, line);
    lines_.emplace_back(line.data(), line.size());
    changed_.notify_all();
  }

  void flush_() override {
    changed_.wait_for(mutex_, std::chrono::seconds(1), [&] { return lines_.empty(); });
  }

  std::condition_variable_any changed_;
  // The first is being written.
  std::deque<std::string> lines_;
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
  const auto sink = std::make_shared<QueuedSink>();
  // The thread may outlast spdlog's registry, and so has a reference to the logger too.
  const auto logger = std::make_shared<spdlog::logger>("sortwire", sink);
  std::thread([sink, logger] { sink->write_lines(*logger); }).detach();
  // A failed assertion logs its reason and aborts, so the thread needs a moment to write that.
  std::signal(SIGABRT, [](int /*signal*/) { poll(nullptr, 0, 200); });
  spdlog::set_default_logger(logger);
  spdlog::set_formatter(std::make_unique<Formatter>(is_json));
  spdlog::set_level(spdlog::level::from_str(level));
  capture_library_logs();
}

void flush_log() { spdlog::default_logger()->flush(); }

uint64_t dropped_log_lines() { return dropped_count; }

void log_with_fields(spdlog::level::level_enum level, std::string_view message,
                     std::initializer_list<LogField> fields) {
  current_fields = fields;
  spdlog::log(level, "{}", message);
  current_fields = {};
}

}  // namespace sortwire::server
