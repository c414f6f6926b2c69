#include "server/pool/pool.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <utility>

namespace sortwire::server {
namespace {

// What the slabs of one job share. Each holds a reference, and the last to let go reports the outcome.
class JobRun {
 public:
  JobRun(const Job& job, std::stop_token stop, Pool::OnDone on_done)
      : job_(job), stop_(std::move(stop)), on_done_(std::move(on_done)) {}
  JobRun(const JobRun&) = delete;
  JobRun& operator=(const JobRun&) = delete;
  ~JobRun() { on_done_(report_, error_); }

  void run(const Slab& slab, Lane& lane) noexcept {
    try {
      if (stop_.stop_requested()) throw Cancelled("the call was cancelled");
      if (has_failed_) return;
      const auto waited = std::chrono::steady_clock::now() - submitted_;
      Report report = lane.run(SlabJob(job_, slab).job());
      report.queue_time += waited;
      const std::lock_guard lock(mutex_);
      report_.add(report);
    } catch (...) {
      fail(std::current_exception());
    }
  }

  void fail(std::exception_ptr error) noexcept {
    if (!has_failed_.exchange(true)) error_ = std::move(error);
  }

 private:
  const Job& job_;
  const std::stop_token stop_;
  const Pool::OnDone on_done_;
  const std::chrono::steady_clock::time_point submitted_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  Report report_;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr error_;
};

}  // namespace

Pool::Pool(std::vector<std::unique_ptr<Device>> devices) {
  for (auto& device : devices) {
    auto& peers = device->kind() == DeviceKind::kGpu ? gpus_ : cpus_;
    peers.push_back(members_.emplace_back(std::make_unique<Member>(std::move(device))).get());
  }
}

bool Pool::fits_all(const JobShape& slab, DeviceKind kind) const {
  return std::ranges::all_of(members_of(kind),
                             [&](Member* member) { return member->device().fits(slab, LaneKind::kBulk); });
}

DeviceKind Pool::place(const JobShape& shape) const {
  if (cpus_.empty()) return DeviceKind::kGpu;
  if (gpus_.empty() || shape.rows.element_count <= kTinyJobKeys) return DeviceKind::kCpu;
  // The lengths of ragged rows are not known yet, but the longest is no shorter than the mean.
  JobShape one_row = shape;
  one_row.rows = RowShape::equal(1, shape.rows.element_count / shape.rows.count);
  return fits_all(one_row, DeviceKind::kGpu) ? DeviceKind::kGpu : DeviceKind::kCpu;
}

std::vector<Slab> Pool::plan(const Job& job, DeviceKind kind) const {
  return plan_slabs(job, kSlabBytes, [&](const JobShape& slab) { return fits_all(slab, kind); });
}

void Pool::submit(const Job& job, std::span<const Slab> slabs, DeviceKind kind, std::stop_token stop,
                  OnDone on_done) {
  const auto run = std::make_shared<JobRun>(job, std::move(stop), std::move(on_done));
  try {
    for (const Slab& slab : slabs) {
      Member& member = *std::ranges::min(members_of(kind), {}, &Member::load);
      const uint64_t bytes = array_bytes(slab.shape);
      const bool is_small = slabs.size() == 1 && bytes <= kSmallJobBytes &&
                            member.device().fits(slab.shape, LaneKind::kExpress);
      member.push(is_small ? LaneKind::kExpress : LaneKind::kBulk, bytes,
                  [run, &slab](Lane& lane) { run->run(slab, lane); });
    }
  } catch (...) {
    run->fail(std::current_exception());
  }
}

std::vector<DeviceStatus> Pool::statuses() const {
  std::vector<DeviceStatus> statuses;
  statuses.reserve(members_.size());
  for (const auto& member : members_) statuses.push_back(member->device().status());
  return statuses;
}

}  // namespace sortwire::server
