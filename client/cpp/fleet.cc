#include "client/cpp/fleet.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <ranges>
#include <thread>

#include "client/cpp/in_parallel.h"

namespace sortwire::client {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kFirstWait = 50ms;
constexpr std::chrono::milliseconds kLongestWait = 5s;
// A server that has failed is left out for this long, unless all have.
constexpr std::chrono::milliseconds kRest = 2s;
// Much later deadlines overflow the clock.
constexpr std::chrono::milliseconds kForever = std::chrono::years(30);

// Clients that were refused together should not return together.
std::chrono::milliseconds with_jitter(std::chrono::milliseconds wait) {
  thread_local std::minstd_rand random(std::random_device{}());
  return wait * std::uniform_int_distribution(75, 125)(random) / 100;
}

// The parts of one call that are still to do. Workers take them one at a time. A worker that is refused puts
// its part back and stops, so a busy server gets fewer at once and a dead one none.
class Backlog {
 public:
  Backlog(size_t count, std::chrono::system_clock::time_point deadline, bool needs_scout)
      : parts_(count), scope_{deadline}, needs_scout_(needs_scout) {
    std::iota(parts_.rbegin(), parts_.rend(), 0);
    if (count > 1) scope_.stop = (stop_ = std::stop_source()).get_token();
  }

  void work(const Fleet::Task& task, Endpoint& endpoint, size_t width) noexcept {
    std::unique_lock lock(mutex_);
    while (!parts_.empty() && !error_ && has_met_fault_ == is_last_chance_) {
      const size_t part = parts_.back();
      parts_.pop_back();
      lock.unlock();
      const auto put_back = [&](const Error& error) {
        endpoint.note_failure();
        lock.lock();
        parts_.push_back(part);
        refusal_ = concat("the server at ", endpoint.address(), " is not available: ", error.what());
      };
      try {
        task(part, endpoint, Route(endpoint.bulk(), width, scope_));
        lock.lock();
        if (std::exchange(needs_scout_, false)) return;
      } catch (const Unavailable& error) {
        return put_back(error);
      } catch (const Cancelled& error) {
        // By a server that is exiting, or a proxy. If it was by this call, that has its error already.
        return put_back(error);
      } catch (const DeviceFault& error) {
        put_back(error);
        has_met_fault_ = true;
        if (is_last_chance_) error_ = std::current_exception();
        return;
      } catch (...) {
        lock.lock();
        if (!error_) error_ = std::current_exception();
        stop_.request_stop();
      }
    }
  }

  // These are for when no worker is running.
  size_t size() const {
    if (error_) std::rethrow_exception(error_);
    return parts_.size();
  }
  // This call may be what broke a device. So it gets one more chance, with one part on one server at a time.
  size_t begin_round(size_t workers) {
    is_last_chance_ = has_met_fault_;
    return is_last_chance_ || needs_scout_ ? 1 : workers;
  }
  [[noreturn]] void give_up() const {
    if (has_met_fault_) throw DeviceFault("a server's device failed during this call, and now ", refusal_);
    throw Unavailable(refusal_);
  }

 private:
  std::mutex mutex_;
  std::vector<size_t> parts_;
  std::stop_source stop_{std::nostopstate};
  Scope scope_;
  bool needs_scout_;
  std::exception_ptr error_;
  std::string refusal_;
  bool has_met_fault_ = false;
  bool is_last_chance_ = false;
};

}  // namespace

Fleet::Fleet(const std::string& addresses, const ClientOptions& options) : options_(options) {
  if (options.connections < 1 || options.connections > kMaxConnections)
    throw InvalidArgument("connections is ", options.connections, "; expected 1 to ", kMaxConnections);
  const Access access(options.credentials);
  for (const auto piece : std::views::split(addresses, ',')) {
    std::string address(piece.begin(), piece.end());
    address.erase(0, address.find_first_not_of(' ')).erase(address.find_last_not_of(' ') + 1);
    if (!address.empty()) endpoints_.emplace_back(address, access, options.connections);
  }
  if (endpoints_.empty())
    throw InvalidArgument("the server's address is \"", addresses, "\"; expected HOST:PORT or unix:PATH");
}

// Those that have not failed of late, in turn; or else the one that failed longest ago.
std::vector<Endpoint*> Fleet::choose_endpoints(Endpoint* preferred) {
  std::vector<Endpoint*> chosen;
  const auto rested = Endpoint::Clock::now() - kRest;
  for (size_t i = 0, turn = turn_++; i < endpoints_.size(); ++i) {
    Endpoint& endpoint = endpoints_[(turn + i) % endpoints_.size()];
    if (endpoint.last_failure() < rested)
      chosen.insert(&endpoint == preferred ? chosen.begin() : chosen.end(), &endpoint);
  }
  if (chosen.empty()) chosen = {&*std::ranges::min_element(endpoints_, {}, &Endpoint::last_failure)};
  return chosen;
}

bool Fleet::is_proven(const std::string& kind) {
  const std::lock_guard lock(mutex_);
  return proven_kinds_.contains(kind);
}

void Fleet::note_proven(const std::string& kind) {
  const std::lock_guard lock(mutex_);
  if (proven_kinds_.size() == 1000) proven_kinds_.clear();
  proven_kinds_.insert(kind);
}

void Fleet::run(size_t part_count, const Task& task, Endpoint* preferred, const std::string& kind) {
  using Clock = std::chrono::system_clock;
  const Clock::time_point deadline = options_.timeout && *options_.timeout < kForever
                                         ? Clock::now() + *options_.timeout
                                         : Clock::time_point::max();
  const bool needs_scout = part_count > 1 && !is_proven(kind);
  Backlog backlog(part_count, deadline, needs_scout);
  std::chrono::milliseconds wait = kFirstWait;
  size_t most_workers = SIZE_MAX;
  for (size_t fruitless_rounds = 0; const size_t parts_left = backlog.size();) {
    const std::vector<Endpoint*> chosen = choose_endpoints(preferred);
    const size_t workers =
        backlog.begin_round(std::min({parts_left, chosen.size() * options_.connections, most_workers}));
    const size_t width = options_.connections / divide_up(workers, chosen.size());
    in_parallel(workers, [&](size_t i) { backlog.work(task, *chosen[i % chosen.size()], width); });
    if (backlog.size() < parts_left) {
      fruitless_rounds = 0;
      wait = kFirstWait;
      continue;
    }
    // The parts may have been in each other's way.
    most_workers = divide_up(workers, 2);
    if (++fruitless_rounds % endpoints_.size() != 0) continue;
    if (std::cmp_greater_equal(fruitless_rounds / endpoints_.size(), options_.max_attempts) ||
        Clock::now() + wait >= deadline)
      backlog.give_up();
    std::this_thread::sleep_for(with_jitter(wait));
    wait = std::min(2 * wait, kLongestWait);
  }
  if (needs_scout) note_proven(kind);
}

}  // namespace sortwire::client
