#include "client/cpp/balancer.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "client/cpp/in_parallel.h"
#include "client/cpp/retries.h"

namespace sortwire::client {
namespace {

using namespace std::chrono_literals;

// A server that has failed is left out for this long, unless all have.
constexpr std::chrono::milliseconds kRest = 2s;

// The parts of one call that are still to do. Workers take them one at a time. A worker that is refused puts
// its part back and stops, so a busy server gets fewer at once and a dead one none.
class Backlog {
 public:
  Backlog(std::vector<Part> parts, const CallContext& context, bool needs_probe)
      : parts_(std::move(parts)), context_(context), callers_stop_(context.stop), needs_probe_(needs_probe) {
    std::ranges::reverse(parts_);
  }

  void work(const Balancer::Task& task, Endpoint& endpoint, size_t width) noexcept {
    std::unique_lock lock(mutex_);
    while (!parts_.empty() && !error_ && has_met_fault_ == is_last_chance_) {
      const Part part = parts_.back();
      parts_.pop_back();
      lock.unlock();
      const auto put_back = [&](const Error& error) {
        endpoint.note_failure();
        lock.lock();
        parts_.push_back(part);
        refusal_ = concat("the server at ", endpoint.address(), " is not available: ", error.what());
      };
      try {
        task(part, endpoint, Route(endpoint.bulk(), width, context_));
        lock.lock();
        ++done_count_;
        if (std::exchange(needs_probe_, false)) return;
      } catch (const TooLarge&) {
        lock.lock();
        const uint64_t middle = std::midpoint(part.first_row, part.end_row);
        if (middle == part.first_row) return fail();
        parts_.insert(parts_.end(), {{middle, part.end_row}, {part.first_row, middle}});
      } catch (const wire::Busy& error) {
        put_back(error);
        has_met_busy_ = true;
        return;
      } catch (const Unavailable& error) {
        return put_back(error);
      } catch (const Cancelled& error) {
        // A server that is exiting cancelled it, or a proxy did; or else this call did, which then ends
        // anyway.
        return put_back(error);
      } catch (const DeviceFault& error) {
        put_back(error);
        has_met_fault_ = true;
        if (is_last_chance_) error_ = std::current_exception();
        return;
      } catch (...) {
        lock.lock();
        fail();
      }
    }
  }

  // These are for when no worker is running.
  void rethrow_error() const {
    if (error_) std::rethrow_exception(error_);
  }
  bool take_was_busy() { return std::exchange(has_met_busy_, false); }
  size_t size() const { return parts_.size(); }
  size_t done_count() const { return done_count_; }
  // This call may be what broke a device. So it gets one more chance, with one part on one server at a time.
  size_t begin_attempt(size_t workers, std::optional<std::chrono::milliseconds> longest_wait) {
    if (callers_stop_.stop_requested()) throw Cancelled("the call was cancelled");
    context_.longest_wait = longest_wait;
    is_last_chance_ = has_met_fault_;
    if (is_last_chance_ || needs_probe_) return 1;
    if (workers > 1 && !on_callers_stop_) {
      context_.stop = (stop_ = std::stop_source()).get_token();
      on_callers_stop_.emplace(callers_stop_, [this] { stop_.request_stop(); });
    }
    return workers;
  }
  [[noreturn]] void give_up() const {
    if (callers_stop_.stop_requested()) throw Cancelled("the call was cancelled");
    if (has_met_fault_) throw DeviceFault("a server's device failed during this call, and now ", refusal_);
    throw Unavailable(refusal_);
  }

 private:
  // Records the exception that is being handled. It needs the lock.
  void fail() {
    if (!error_) error_ = std::current_exception();
    stop_.request_stop();
  }

  std::mutex mutex_;
  // The last is the next.
  std::vector<Part> parts_;
  size_t done_count_ = 0;
  std::stop_source stop_{std::nostopstate};
  CallContext context_;
  const std::stop_token callers_stop_;
  std::optional<std::stop_callback<std::function<void()>>> on_callers_stop_;
  bool needs_probe_;
  std::exception_ptr error_;
  std::string refusal_;
  bool has_met_busy_ = false;
  bool has_met_fault_ = false;
  bool is_last_chance_ = false;
};

}  // namespace

Balancer::Balancer(const std::string& addresses, const ClientOptions& options)
    : options_(options), channels_(std::make_shared<ChannelFactory>(options.credentials, options.metadata)) {
  if (options.connections < 1 || options.connections > kMaxConnections)
    throw InvalidArgument("connections is ", options.connections, "; expected 1 to ", kMaxConnections);
  for (const auto piece : std::views::split(addresses, ',')) {
    std::string address(piece.begin(), piece.end());
    address.erase(0, address.find_first_not_of(' ')).erase(address.find_last_not_of(' ') + 1);
    if (!address.empty()) endpoints_.emplace_back(address, channels_, options.connections);
  }
  if (endpoints_.empty())
    throw InvalidArgument("the server's address is \"", addresses, "\"; expected HOST:PORT or unix:PATH");
}

std::vector<Endpoint*> Balancer::in_turn() {
  std::vector<Endpoint*> all(endpoints_.size());
  for (size_t turn = turn_++; Endpoint * &endpoint : all) endpoint = &endpoints_[turn++ % endpoints_.size()];
  return all;
}

// Returns those that have not failed of late, in turn; or else the one that failed longest ago.
std::vector<Endpoint*> Balancer::choose_endpoints(Endpoint* preferred) {
  std::vector<Endpoint*> chosen = in_turn();
  const auto rested = Endpoint::Clock::now() - kRest;
  std::erase_if(chosen, [&](const Endpoint* endpoint) { return endpoint->last_failure() >= rested; });
  std::ranges::rotate(chosen, std::ranges::find(chosen, preferred));
  if (chosen.empty()) chosen = {&*std::ranges::min_element(endpoints_, {}, &Endpoint::last_failure)};
  return chosen;
}

bool Balancer::is_proven(const std::string& kind) {
  const std::lock_guard lock(mutex_);
  return proven_kinds_.contains(kind);
}

void Balancer::note_proven(const std::string& kind) {
  const std::lock_guard lock(mutex_);
  if (proven_kinds_.size() == 1000) proven_kinds_.clear();
  proven_kinds_.insert(kind);
}

void Balancer::run_one(const std::function<void(Endpoint&, const Route&)>& task, const CallOptions& call,
                       Endpoint* preferred) {
  run(
      {Part()}, [&](Part /*only*/, Endpoint& endpoint, const Route& route) { task(endpoint, route); }, call,
      preferred);
}

void Balancer::run(std::vector<Part> parts, const Task& task, const CallOptions& call, Endpoint* preferred,
                   const std::string& kind) {
  const Task with_token = [&](Part part, Endpoint& endpoint, const Route& route) {
    channels_->with_fresh_token([&] { task(part, endpoint, route); });
  };
  const CallContext context = CallContext::of(options_, call);
  const bool needs_probe = parts.size() > 1 && !is_proven(kind);
  try {
    run_until_done(std::move(parts), with_token, context, preferred, needs_probe);
  } catch (Error& error) {
    error.set_request_id(context.request_id());
    throw;
  }
  if (needs_probe) note_proven(kind);
}

void Balancer::run_until_done(std::vector<Part> parts, const Task& task, const CallContext& context,
                              Endpoint* preferred, bool needs_probe) {
  Backlog backlog(std::move(parts), context, needs_probe);
  const bool has_replicas = endpoints_.size() > 1 || endpoints_.front().address().starts_with("dns:");
  Retries retries(context, options_.max_attempts, has_replicas);
  size_t most_workers = SIZE_MAX;
  for (size_t failed_attempts = 0; const size_t parts_left = backlog.size();) {
    const std::vector<Endpoint*> chosen = choose_endpoints(preferred);
    const size_t workers = backlog.begin_attempt(
        std::min({parts_left, chosen.size() * options_.connections, most_workers}), retries.longest_wait());
    // Spreading a part over connections that other calls keep busy would only add threads and round trips.
    const size_t width = std::max<size_t>(
        options_.connections / (divide_up(workers, chosen.size()) + chosen[0]->bulk().user_count()), 1);
    const size_t done_before = backlog.done_count();
    in_parallel(workers, [&](size_t i) { backlog.work(task, *chosen[i % chosen.size()], width); });
    backlog.rethrow_error();
    if (backlog.done_count() > done_before) {
      failed_attempts = 0;
      retries.start_again();
      continue;
    }
    // The parts may have been in each other's way.
    most_workers = divide_up(workers, 2);
    if (++failed_attempts % endpoints_.size() == 0 && !retries.pause(backlog.take_was_busy()))
      backlog.give_up();
  }
}

}  // namespace sortwire::client
