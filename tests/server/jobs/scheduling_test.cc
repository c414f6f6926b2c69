// The planner, the arena and the pool, without gRPC or a GPU.

#include <gmock/gmock.h>

#include <future>
#include <latch>
#include <thread>

#include "server/jobs/execution.h"
#include "server/jobs/planner.h"
#include "server/pool/pool.h"

namespace sortwire::server {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using namespace std::chrono_literals;

// A keys-only sort of u8, so that a row of n keys has 2 n bytes of arrays.
class ByteSort {
 public:
  explicit ByteSort(RowShape rows) : memory_(2 * rows.element_count) {
    job.shape = {.keys = {{KeyType::kU8}}, .rows = rows, .returns_keys = true};
    job.columns = {{memory_.data(), memory_.data() + rows.element_count}};
  }

  HostJob job;

 private:
  std::vector<std::byte> memory_;
};

bool always_fits(const JobShape& /*slab*/) { return true; }

std::vector<uint64_t> row_counts(const HostJob& job, uint64_t target_bytes,
                                 bool (*fits)(const JobShape&) = always_fits) {
  Plan plan{job};
  plan_slabs(plan, target_bytes, fits);
  std::vector<uint64_t> counts;
  for (uint64_t next_row = 0; const Slab& slab : plan.slabs) {
    EXPECT_EQ(slab.first_row, next_row);
    counts.push_back(slab.shape.rows.count);
    next_row += counts.back();
  }
  return counts;
}

TEST(PlannerTest, HalvesRowsUntilTheyMeetTheTargetAndFit) {
  const ByteSort sort(RowShape::equal(10, 50));
  EXPECT_THAT(row_counts(sort.job, 1000), ElementsAre(10));
  EXPECT_THAT(row_counts(sort.job, 300), ElementsAre(2, 3, 2, 3));
  EXPECT_EQ(row_counts(sort.job, 1).size(), 10);
  EXPECT_THAT(row_counts(sort.job, 1000, [](const JobShape& slab) { return slab.rows.count <= 5; }),
              ElementsAre(5, 5));
}

TEST(PlannerTest, SplitsOnlyTheRowThatDoesNotFit) {
  const std::vector<uint64_t> offsets = {0, 5, 10, 110, 115};
  ByteSort sort(RowShape::ragged(4, 100, 115));
  sort.job.row_offsets = offsets.data();
  Plan plan{sort.job};
  plan_slabs(plan, kMiB, [](const JobShape& slab) { return slab.rows.element_count <= 75; });
  ASSERT_EQ(plan.splits.size(), 1);
  const auto& [slab, split] = *plan.splits.begin();
  EXPECT_EQ(plan.slabs.at(slab).first_row, 2);
  EXPECT_THAT(split.run_count(), testing::AnyOf(4, 5));
  EXPECT_THAT([&] { plan_slabs(plan, kMiB, [](const JobShape&) { return false; }); },
              ThrowsMessage<TooLarge>(HasSubstr("--device-memory")));
}

TEST(PlannerTest, APartMustFitAloneThoughThreeWouldTakeLess) {
  const auto fits = [](const JobShape& slab) { return slab.rows.length <= (slab.rows.count == 1 ? 10 : 40); };
  const Split split(ByteSort(RowShape::equal(1, 100)).job.shape, {.length = 100, .result_length = 100}, fits);
  EXPECT_EQ(split.largest_run().rows.length, 10);
  EXPECT_EQ(split.largest_bucket().rows.length, 10);
}

using Behaviour = std::function<void(const HostJob&)>;

class FakeGpu : public Device, public Worker {
 public:
  FakeGpu(std::string name, Behaviour behaviour) : name_(std::move(name)), behaviour_(std::move(behaviour)) {}

  DeviceKind kind() const override { return DeviceKind::kGpu; }
  DeviceStatus status() const override { return {name_}; }
  bool fits(const JobShape& slab, WorkerKind /*worker*/) const override { return slab.rows.count == 1; }
  std::unique_ptr<Worker> make_worker(WorkerKind /*kind*/) override {
    return std::make_unique<FakeGpu>(name_, behaviour_);
  }
  Report run(const WorkerJob& work) override {
    behaviour_(work.job);
    return {.devices = {name_}};
  }

 private:
  std::string name_;
  Behaviour behaviour_;
};

Pool pool_of(const std::vector<std::string>& names, const Behaviour& behaviour) {
  std::vector<std::unique_ptr<Device>> devices;
  devices.reserve(names.size());
  for (const std::string& name : names) devices.push_back(std::make_unique<FakeGpu>(name, behaviour));
  return Pool(std::move(devices));
}

// A job with a slab for each row.
class Submission {
 public:
  Submission(Pool& pool, uint64_t rows, const std::stop_token& stop = {})
      : sort_(RowShape::equal(rows, rows)), plan_{sort_.job, DeviceKind::kGpu} {
    plan_slabs(plan_, pool);
    const auto outcome = std::make_shared<std::promise<Report>>();
    outcome_ = outcome->get_future();
    const auto on_done = [outcome](const Report& report, const std::exception_ptr& error) {
      error ? outcome->set_exception(error) : outcome->set_value(report);
    };
    std::make_shared<Execution>(pool, plan_, stop, Execution::Listener{on_done})->submit();
  }

  Report wait() { return outcome_.get(); }

 private:
  ByteSort sort_;
  Plan plan_;
  std::future<Report> outcome_;
};

TEST(PoolTest, SlabsGoToTheLeastLoadedDevice) {
  std::latch gate(1);
  Pool pool = pool_of({"a", "b", "c"}, [&](const HostJob&) { gate.wait(); });
  Submission first(pool, 2);
  Submission second(pool, 1);
  gate.count_down();
  EXPECT_THAT(first.wait().devices, ElementsAre("a", "b"));
  EXPECT_THAT(second.wait().devices, ElementsAre("c"));
}

TEST(PoolTest, SmallJobPassesALargeOneWhoseWaitingSlabsAreThenCancelled) {
  std::latch gate(1);
  std::atomic<int> large_slabs_run = 0;
  Pool pool = pool_of({"a"}, [&](const HostJob& slab) {
    if (slab.shape.rows.length == 1) return;
    ++large_slabs_run;
    gate.wait();
  });
  std::stop_source stop;
  Submission large(pool, 20, stop.get_token());
  EXPECT_THAT(Submission(pool, 1).wait().devices, ElementsAre("a"));
  stop.request_stop();
  gate.count_down();
  EXPECT_THROW(large.wait(), Cancelled);
  EXPECT_LE(large_slabs_run, 3);
}

TEST(PoolTest, JobsTakeTurns) {
  std::latch gate(1);
  std::atomic<int> long_job_slabs = 0;
  std::latch short_job_running(2);
  Pool pool = pool_of({"a"}, [&](const HostJob& slab) {
    gate.wait();
    if (slab.shape.rows.length == 2) return short_job_running.count_down();
    // Served in order, these would fill every worker and wait for ever.
    if (++long_job_slabs > 8) short_job_running.wait();
  });
  Submission long_job(pool, 100);
  Submission short_job(pool, 2);
  gate.count_down();
  EXPECT_THAT(short_job.wait().devices, ElementsAre("a"));
  long_job.wait();
  EXPECT_EQ(long_job_slabs, 100);
}

TEST(PoolTest, QueueTimeIsSpentBehindOtherJobsAndNotBehindOwnSlabs) {
  using Clock = std::chrono::steady_clock;
  std::latch bulk_workers_taken(3);
  std::latch gate(1);
  Pool pool = pool_of({"a"}, [&](const HostJob& slab) {
    if (slab.shape.rows.length != 3) return std::this_thread::sleep_for(1ms);
    bulk_workers_taken.count_down();
    gate.wait();
  });
  Submission blocking(pool, 3);
  bulk_workers_taken.wait();
  const Clock::time_point start = Clock::now();
  Submission blocked(pool, 60);
  std::this_thread::sleep_for(10ms);
  gate.count_down();
  blocking.wait();
  const auto queue_time = blocked.wait().queue_time;
  EXPECT_GE(queue_time, 10ms);
  // One of the three workers ran at least 20 of its slabs.
  EXPECT_LE(queue_time, Clock::now() - start - 20ms);
}

TEST(PoolTest, FailedSlabFailsItsJobAlone) {
  Pool pool = pool_of({"a"}, [](const HostJob& slab) {
    if (slab.shape.rows.length == 5) throw DeviceError("broken");
  });
  EXPECT_THROW(Submission(pool, 5).wait(), DeviceError);
  EXPECT_NO_THROW(Submission(pool, 4).wait());
}

}  // namespace
}  // namespace sortwire::server
