#include "server/monitoring/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <map>
#include <mutex>
#include <vector>

#include "server/monitoring/log.h"

namespace sortwire::server {
namespace {

using prometheus::BuildCounter;
using prometheus::BuildGauge;
using prometheus::BuildHistogram;
using Counters = prometheus::Family<prometheus::Counter>;
using Gauges = prometheus::Family<prometheus::Gauge>;
using Histograms = prometheus::Family<prometheus::Histogram>;

prometheus::Histogram& times_in(Histograms& family, const prometheus::Labels& labels) {
  static const std::vector<double> seconds = {1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03,
                                              0.1,  0.3,  1,    3,    10,   30,   100};
  return family.Add(labels, seconds);
}

void set(Gauges& family, const prometheus::Labels& labels, uint64_t value) {
  family.Add(labels).Set(static_cast<double>(value));
}

void set(Counters& family, const prometheus::Labels& labels, uint64_t total) {
  prometheus::Counter& counter = family.Add(labels);
  counter.Increment(static_cast<double>(total) - counter.Value());
}

}  // namespace

// What the server counts anyway is read when Prometheus asks.
class Metrics::Collection {
  prometheus::Registry registry_;

  template <typename T>
  prometheus::Family<T>& add(prometheus::detail::Builder<T> kind, const std::string& name, const char* help) {
    return kind.Name("sortwire_" + name).Help(help).Register(registry_);
  }

 public:
  Collection(const Admission& admission, const Pool& pool) : admission_(admission), pool_(pool) {
    add(BuildGauge(), "build_info", "Always 1").Add({{"version", SORTWIRE_VERSION}}).Set(1);
    series_of("");
  }

  // The series of one client. Those of the clients with no name have no such label.
  struct ClientSeries {
    prometheus::Labels labels;
    prometheus::Counter& received_bytes;
    prometheus::Counter& sent_bytes;
  };

  const ClientSeries& series_of(const std::string& client) {
    // Certificates can have any number of subjects, and each name costs some 140 series.
    constexpr size_t kMostNames = 100;
    const std::lock_guard lock(mutex_);
    const std::string name = clients_.size() <= kMostNames || clients_.contains(client) ? client : "(others)";
    if (const auto found = clients_.find(name); found != clients_.end()) return found->second;
    const prometheus::Labels labels =
        name.empty() ? prometheus::Labels() : prometheus::Labels{{"client", name}};
    for (const auto& [method, status] : expected_calls) calls_of(labels, method, status);
    return clients_.emplace(name, ClientSeries{labels, received_.Add(labels), sent_.Add(labels)})
        .first->second;
  }

  prometheus::Counter& calls_of(prometheus::Labels labels, const char* method, const char* status) {
    labels.insert({{"method", method}, {"status", status}});
    return calls_.Add(labels);
  }

  std::string to_text() const {
    const auto set_memory = [&](const std::string& pool, uint64_t in_use, uint64_t limit) {
      set(memory_in_use_, {{"pool", pool}}, in_use);
      set(memory_limit_, {{"pool", pool}}, limit);
    };
    set_memory("host", admission_.bytes_in_use(), admission_.limits().memory);
    set_memory("buffers", admission_.buffer_bytes_in_use(), admission_.limits().buffer_memory);
    set(waiting_jobs_, {}, admission_.waiting_count());
    for (const DeviceStatus& device : pool_.statuses()) {
      set(queue_depth_, {{"device", device.name}}, device.queue_depth);
      set(allocations_, {{"device", device.name}}, device.allocations);
      if (device.memory_bytes == 0) continue;
      set_memory(device.name, device.memory_in_use_bytes, device.memory_bytes);
      set(cache_bytes_, {{"device", device.name}}, device.cache_bytes);
      set(cache_lookups_, {{"device", device.name}, {"result", "hit"}}, device.cache_hits);
      set(cache_lookups_, {{"device", device.name}, {"result", "miss"}}, device.cache_misses);
    }
    for (size_t i = 0; i < kKernelNames.size(); ++i)
      set(keys_, {{"kernel", kKernelNames.at(i)}}, pool_.keys_sorted(static_cast<Kernel>(i)));
    set(dropped_lines_, {}, dropped_log_lines());
    return prometheus::TextSerializer().Serialize(registry_.Collect());
  }

  std::vector<std::pair<const char*, const char*>> expected_calls;
  prometheus::Gauge& ready = add(BuildGauge(), "ready", "1 while the readiness check passes").Add({});
  Gauges& reload_failing = add(BuildGauge(), "reload_failing", "1 while a file of credentials has a fault");
  Gauges& expiry =
      add(BuildGauge(), "certificate_expiry_timestamp_seconds", "When a file's first certificate expires");
  prometheus::Gauge& calls_in_progress = add(BuildGauge(), "calls_in_progress", "Open calls").Add({});
  Histograms& call_times = add(BuildHistogram(), "call_seconds", "From a call's arrival to its end");
  Histograms& stage_times = add(BuildHistogram(), "stage_seconds", "A job's time in a stage, over its slabs");
  prometheus::Histogram& queue_times = times_in(stage_times, {{"stage", "queue"}});
  prometheus::Histogram& upload_times = times_in(stage_times, {{"stage", "upload"}});
  prometheus::Histogram& kernel_times = times_in(stage_times, {{"stage", "kernel"}});
  prometheus::Histogram& download_times = times_in(stage_times, {{"stage", "download"}});

 private:
  const Admission& admission_;
  const Pool& pool_;
  std::mutex mutex_;
  std::map<std::string, ClientSeries> clients_;
  Counters& calls_ = add(BuildCounter(), "calls_total", "Calls that have ended");
  Counters& received_ =
      add(BuildCounter(), "received_bytes_total", "Bytes of the messages that ended calls received");
  Counters& sent_ = add(BuildCounter(), "sent_bytes_total", "Bytes of the messages that ended calls sent");
  Gauges& waiting_jobs_ = add(BuildGauge(), "waiting_jobs", "Jobs that wait for host memory");
  Gauges& cache_bytes_ = add(BuildGauge(), "cache_bytes", "Bytes of remote buffers that a device holds");
  Counters& cache_lookups_ = add(BuildCounter(), "cache_lookups_total", "Arrays that jobs sought in a cache");
  Counters& keys_ = add(BuildCounter(), "keys_total", "Keys of the slabs that launched a kernel");
  Gauges& queue_depth_ = add(BuildGauge(), "queue_depth", "Slabs that wait for a worker");
  Gauges& memory_in_use_ = add(BuildGauge(), "memory_in_use_bytes", "Memory that is reserved");
  Gauges& memory_limit_ = add(BuildGauge(), "memory_limit_bytes", "Memory that may be reserved");
  Counters& allocations_ =
      add(BuildCounter(), "scratch_allocations_total", "Allocations of device and pinned memory");
  Counters& dropped_lines_ = add(BuildCounter(), "log_lines_dropped_total", "Lines that nobody read in time");
};

Metrics::Metrics(const std::string& address, const Admission& admission, const Pool& pool) {
  if (address.empty()) return;
  collection_ = std::make_unique<Collection>(admission, pool);
  page_.emplace(address, "/metrics", "text/plain; version=0.0.4; charset=utf-8",
                [this] { return collection_->to_text(); });
  spdlog::info("serving metrics at {}", page_->url());
}

Metrics::~Metrics() = default;

void Metrics::expect_calls(const char* method, const char* status) {
  if (!collection_) return;
  collection_->expected_calls.emplace_back(method, status);
  collection_->calls_of({}, method, status);
  times_in(collection_->call_times, {{"method", method}});
}

void Metrics::call_began() {
  if (collection_) collection_->calls_in_progress.Increment();
}

void Metrics::call_ended(const CallRecord& call, const char* status) {
  if (!collection_) return;
  const Collection::ClientSeries& series = collection_->series_of(call.client);
  series.received_bytes.Increment(static_cast<double>(call.received_bytes));
  series.sent_bytes.Increment(static_cast<double>(call.sent_bytes));
  collection_->calls_of(series.labels, call.method, status).Increment();
  times_in(collection_->call_times, {{"method", call.method}}).Observe(call.time.count());
  collection_->calls_in_progress.Decrement();
}

void Metrics::set_ready(bool is_ready) {
  if (collection_) collection_->ready.Set(is_ready ? 1 : 0);
}

void Metrics::set_reload_failing(const char* file, bool is_failing) {
  if (collection_) set(collection_->reload_failing, {{"file", file}}, is_failing ? 1 : 0);
}

void Metrics::set_expiry(const char* file, std::chrono::system_clock::time_point expiry) {
  if (collection_) set(collection_->expiry, {{"file", file}}, std::chrono::system_clock::to_time_t(expiry));
}

void Metrics::job_ran(const Report& report) {
  if (!collection_ || report.devices.empty()) return;
  using Seconds = std::chrono::duration<double>;
  collection_->queue_times.Observe(Seconds(report.queue_time).count());
  collection_->upload_times.Observe(Seconds(report.upload_time).count());
  collection_->kernel_times.Observe(Seconds(report.kernel_time).count());
  collection_->download_times.Observe(Seconds(report.download_time).count());
}

}  // namespace sortwire::server
