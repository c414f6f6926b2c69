#include "server/jobs/execution.h"

#include <algorithm>
#include <future>
#include <utility>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/engine.h"
#include "server/pool/devices.h"

namespace sortwire::server {

Execution::Execution(Pool& pool, const Plan& plan, std::stop_token stop, Listener listener)
    : pool_(pool),
      plan_(plan),
      stop_(std::move(stop)),
      listener_(std::move(listener)),
      is_finished_(plan.slabs.size()) {}

Execution::~Execution() {
  split_row_.reset();
  listener_.on_done(report_, error_);
}

template <typename JobOf, typename Next>
void Execution::push(const JobShape& shape, const Tag& tag, const JobOf& job_of, const Next& next,
                     std::span<const CacheableInput> inputs) {
  pool_.push(
      plan_.device_kind, this, shape, plan_.slabs.size() == 1 && plan_.splits.empty(),
      [=, this, self = shared_from_this(), held = tag, pushed = Clock::now()](Worker& worker) {
        try {
          if (has_failed_) return;
          note_start(pushed);
          note_end(pool_.run(worker, job_of()));
          next();
        } catch (...) {
          fail(std::current_exception());
        }
      },
      inputs);
  // It may have been pushed just after the others were dropped.
  if (has_failed_) pool_.drop(this);
}

// A job is in the queue only while it stands still. Waiting behind its own slabs does not count, since that
// sum would grow with the square of their number.
void Execution::note_start(Clock::time_point pushed) {
  const std::lock_guard lock(mutex_);
  if (running_count_++ == 0) report_.queue_time += Clock::now() - std::max(pushed, last_end_);
}

void Execution::note_end(const Report& report) {
  const std::lock_guard lock(mutex_);
  report_.add(report);
  --running_count_;
  last_end_ = Clock::now();
}

// Pushes each job_of(i), and calls next() once after them all.
template <typename JobOf, typename Next>
void Execution::push_phase(uint64_t count, const JobShape& typical, const Tag& tag, const JobOf& job_of,
                           const Next& next) {
  if (count == 0) return next();
  const auto unfinished = std::make_shared<std::atomic<uint64_t>>(count);
  for (uint64_t i = 0; i < count && !has_failed_; ++i) {
    push(
        typical, tag, [=] { return job_of(i); },
        [=] {
          if (--*unfinished == 0) next();
        });
  }
}

void Execution::submit(uint64_t element_count, const std::shared_ptr<const void>& tag) noexcept {
  try {
    if (!on_stop_) {
      on_stop_.emplace(stop_, [run = weak_from_this()] {
        if (const auto self = run.lock())
          self->fail(std::make_exception_ptr(Cancelled("the call has ended")));
      });
    }
    if ((plan_.is_in_rounds || is_indivisible(plan_.job.shape)) && element_count != UINT64_MAX) return;
    if (plan_.is_in_rounds && submitted_count_++ == 0) begin_rounds(tag);
    for (; submitted_count_ < plan_.slabs.size() && !has_failed_; ++submitted_count_) {
      const Row last = plan_.job.layout().padded(plan_.slabs[submitted_count_].last_row());
      if (last.begin + last.length > element_count) break;
      submit_slab(submitted_count_, tag);
    }
  } catch (...) {
    fail(std::current_exception());
  }
}

// The work between rounds waits for workers, so it cannot be done on one.
void Execution::begin_rounds(const Tag& tag) {
  const auto work = [this, self = shared_from_this(), tag] {
    try {
      HostJob job = plan_.job;
      std::vector<Bytes> copies;
      for (const JobArray& array : arrays_of(job.shape)) {
        if (plan_.inputs == Inputs::kPrivate || !is_reread_in_rounds(array)) continue;
        cpu::parallel_copy(copies.emplace_back(array.bytes()).data(), job.start_of(array), array.bytes());
        job.place(array, copies.back().data());
      }
      cpu::run_in_rounds(job, UINT64_MAX, [&](const HostJob& round) { sort_round(round, tag); });
      listener_.on_progress(UINT64_MAX);
    } catch (...) {
      fail(std::current_exception());
    }
  };
  const JobShape& shape = plan_.job.shape;
  const bool is_tiny = shape.rows.element_count <= Pool::kTinyJobKeys && array_bytes(shape) <= kSmallJobBytes;
  is_tiny ? work() : pool_.run_beside_workers(work);
}

void Execution::sort_round(const HostJob& round, const Tag& tag) {
  if (has_failed_) throw Cancelled("the job has failed");
  // Long text can take thousands of small rounds, which no GPU would repay.
  if (round.shape.rows.element_count <= Pool::kTinyJobKeys)
    return report_.add(pool_.run(*open_cpu()->make_worker(WorkerKind::kExpress), {round}));
  Plan plan{round, pool_.place(round.shape)};
  plan_slabs(plan, pool_);
  const auto outcome = std::make_shared<std::promise<Report>>();
  const auto on_done = [outcome](const Report& report, const std::exception_ptr& error) {
    error ? outcome->set_exception(error) : outcome->set_value(report);
  };
  std::make_shared<Execution>(pool_, plan, stop_, Listener{on_done})->submit(UINT64_MAX, tag);
  report_.add(outcome->get_future().get());
}

std::vector<CacheableInput> Execution::cacheable_inputs(const Slab& slab) const {
  std::vector<CacheableInput> inputs;
  if (plan_.originals.empty()) return inputs;
  for (const JobArray& array : arrays_of(slab.shape)) {
    const auto found = plan_.originals.find(array);
    if (found == plan_.originals.end() || array.count == 0) continue;
    const auto bytes =
        found->second->bytes.subspan(plan_.job.keys_before(slab.first_row) * array.width, array.bytes());
    inputs.push_back({array, bytes, array.alignment(), found->second});
  }
  return inputs;
}

void Execution::submit_slab(size_t slab, const Tag& tag) {
  if (!plan_.splits.contains(slab)) {
    const std::vector<CacheableInput> inputs = cacheable_inputs(plan_.slabs[slab]);
    // The job views its offsets, so they must outlast it.
    const auto job_of = [this, slab, inputs, held = std::make_shared<std::optional<SlabJob>>()] {
      const bool is_whole = is_indivisible(plan_.job.shape);
      return WorkerJob{.job = is_whole ? plan_.job : held->emplace(plan_.job, plan_.slabs[slab]).job(),
                       .inputs = plan_.inputs,
                       .cacheable = inputs};
    };
    return push(plan_.slabs[slab].shape, tag, job_of, [this, slab] { end_slab(slab); }, inputs);
  }
  std::unique_lock lock(mutex_);
  split_slabs_.push_back(slab);
  if (split_slabs_.size() > 1) return;
  lock.unlock();
  begin_split_row(slab, tag);
}

void Execution::begin_split_row(size_t slab, const Tag& tag) {
  const Split& split = plan_.splits.at(slab);
  split_row_ = std::make_unique<SplitRow>(split, SlabJob(plan_.job, plan_.slabs[slab]).job(), plan_.inputs);
  const auto run_job = [this](uint64_t run) { return split_row_->run_job(run); };
  const auto bucket_job = [this](uint64_t bucket) { return split_row_->bucket_job(bucket); };
  push_phase(split.run_count(), split.largest_run(), tag, run_job, [=, this, &split] {
    split_row_->find_cuts(has_failed_);
    push_phase(split.bucket_count(), split.largest_bucket(), tag, bucket_job,
               [=, this] { end_split_row(slab, tag); });
  });
}

void Execution::end_split_row(size_t slab, const Tag& tag) {
  end_slab(slab);
  split_row_.reset();
  std::unique_lock lock(mutex_);
  split_slabs_.pop_front();
  if (split_slabs_.empty()) return;
  const size_t next = split_slabs_.front();
  lock.unlock();
  begin_split_row(next, tag);
}

void Execution::end_slab(size_t slab) {
  std::unique_lock lock(mutex_);
  is_finished_[slab] = true;
  while (first_unfinished_ < is_finished_.size() && is_finished_[first_unfinished_]) ++first_unfinished_;
  const uint64_t ready_count =
      first_unfinished_ == is_finished_.size()
          ? UINT64_MAX
          : plan_.job.layout()[plan_.slabs[first_unfinished_].first_row].result_begin;
  lock.unlock();
  listener_.on_progress(ready_count);
}

void Execution::fail(std::exception_ptr error) noexcept {
  if (has_failed_.exchange(true)) return;
  error_ = std::move(error);
  pool_.drop(this);
}

}  // namespace sortwire::server
