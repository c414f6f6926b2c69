#include "server/job_run.h"

#include <utility>

namespace sortwire::server {

JobRun::JobRun(Pool& pool, const Plan& plan, std::stop_token stop, Listener listener)
    : pool_(pool),
      plan_(plan),
      stop_(std::move(stop)),
      listener_(std::move(listener)),
      is_finished_(plan.slabs.size()) {}

void JobRun::submit(uint64_t element_count, const std::shared_ptr<const void>& tag) noexcept {
  try {
    if (!on_stop_) {
      on_stop_.emplace(stop_, [run = weak_from_this()] {
        if (const auto self = run.lock())
          self->fail(std::make_exception_ptr(Cancelled("the call has ended")));
      });
    }
    for (; submitted_count_ < plan_.slabs.size() && !has_failed_; ++submitted_count_) {
      const Row last = plan_.job.layout()[plan_.slabs[submitted_count_].last_row()];
      if (last.begin + last.length > element_count) break;
      pool_.push(plan_, submitted_count_,
                 [self = shared_from_this(), tag, slab = submitted_count_, now = Clock::now()](Lane& lane) {
                   self->run(slab, now, lane);
                 });
    }
    // The last may have been pushed just after the others were dropped.
    if (has_failed_) pool_.drop(plan_);
  } catch (...) {
    fail(std::current_exception());
  }
}

void JobRun::run(size_t slab, Clock::time_point submitted, Lane& lane) noexcept {
  try {
    if (has_failed_) return;
    const auto waited = Clock::now() - submitted;
    Report report = pool_.run(lane, SlabJob(plan_.job, plan_.slabs[slab]).job(), plan_.inputs);
    report.queue_time += waited;
    listener_.on_progress(record(slab, report));
  } catch (...) {
    fail(std::current_exception());
  }
}

// Returns how much of the result is in place.
uint64_t JobRun::record(size_t slab, const Report& report) {
  const std::lock_guard lock(mutex_);
  report_.add(report);
  is_finished_[slab] = true;
  while (first_unfinished_ < is_finished_.size() && is_finished_[first_unfinished_]) ++first_unfinished_;
  if (first_unfinished_ == is_finished_.size()) return plan_.job.result_count();
  return plan_.job.layout()[plan_.slabs[first_unfinished_].first_row].result_begin;
}

void JobRun::fail(std::exception_ptr error) noexcept {
  if (has_failed_.exchange(true)) return;
  error_ = std::move(error);
  pool_.drop(plan_);
}

}  // namespace sortwire::server
