// A job on its way through the pool. Its caller and each slab in progress hold a reference, and the last to
// let go reports the outcome.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "server/jobs/planner.h"
#include "server/pool/pool.h"

namespace sortwire::server {

class Execution : public std::enable_shared_from_this<Execution> {
 public:
  // Both are called on any thread, the caller's included, and must not throw.
  struct Listener {
    // It is called once, when no worker uses the job any more. The error is null if every slab that was
    // submitted ran.
    std::function<void(const Report&, std::exception_ptr)> on_done;
    // The first so many elements of the result are in place. The count is UINT64_MAX for all.
    std::function<void(uint64_t)> on_progress = [](uint64_t /*result_count*/) {};
  };

  // The plan must last until on_done is called. A stop request is a failure.
  Execution(Pool& pool, const Plan& plan, std::stop_token stop, Listener listener);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution();

  // Submits the further slabs whose rows lie within the first so many elements of the input. Each keeps a
  // copy of `tag` until it is done. A job that is in rounds or indivisible waits for all its input.
  void submit(uint64_t element_count = UINT64_MAX, const std::shared_ptr<const void>& tag = {}) noexcept;

  // Drops the slabs that have not begun. The first error is the outcome.
  void fail(std::exception_ptr error) noexcept;
  bool has_failed() const { return has_failed_; }

 private:
  using Clock = std::chrono::steady_clock;

  using Tag = std::shared_ptr<const void>;

  // Has a worker do job_of(), and then call next().
  template <typename JobOf, typename Next>
  void push(const JobShape& shape, const Tag& tag, const JobOf& job_of, const Next& next,
            std::span<const CacheableInput> inputs = {});
  template <typename JobOf, typename Next>
  void push_phase(uint64_t count, const JobShape& typical, const Tag& tag, const JobOf& job_of,
                  const Next& next);

  void note_start(Clock::time_point pushed);
  void note_end(const Report& report);
  void begin_rounds(const Tag& tag);
  void sort_round(const HostJob& round, const Tag& tag);
  std::vector<CacheableInput> cacheable_inputs(const Slab& slab) const;
  void submit_slab(size_t slab, const Tag& tag);
  void begin_split_row(size_t slab, const Tag& tag);
  void end_split_row(size_t slab, const Tag& tag);
  void end_slab(size_t slab);

  Pool& pool_;
  const Plan& plan_;
  const std::stop_token stop_;
  const Listener listener_;
  size_t submitted_count_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr error_;

  std::mutex mutex_;
  Report report_;
  size_t running_count_ = 0;
  Clock::time_point last_end_;
  std::vector<bool> is_finished_;
  size_t first_unfinished_ = 0;
  // The submitted slabs that have a split and are not done. Each keeps all workers busy and needs much
  // memory, so only the first is under way.
  std::deque<size_t> split_slabs_;
  std::unique_ptr<SplitRow> split_row_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

}  // namespace sortwire::server
