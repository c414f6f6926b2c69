#include "server/rpc/server.h"

#include <grpcpp/grpcpp.h>
#include <spdlog/fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "server/rpc/goaway.h"
#include "server/rpc/grpc_call.h"
#include "server/rpc/health.h"
#include "server/rpc/methods.h"
#include "wire/limits.h"
#include "wire/runtime.h"
#include "wire/status.h"
#include "wire/ticker.h"

namespace sortwire::server {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using enum ServerState::Flag;

// gRPC's own refusal of a large message cannot name StreamSort, so it gets only those that are far too large.
// A gRPC that would hold even those whole gets none.
constexpr int kLargestMessageToExplain =
    kGrpcHasKnownFaults ? -1 : 4 * static_cast<int>(wire::kMaxMessageBytes);

void configure(grpc::ServerBuilder& builder, const Settings& settings) {
  // Otherwise a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // By default, gRPC closes an idle connection whose client pings more often than every two hours.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  for (const auto& [name, value] : wire::kChannelArguments) builder.AddChannelArgument(name, value);
  // This is also how long the kernel waits for a frozen client to take data. A short one drops healthy
  // clients.
  const int patience = std::max(10'000, static_cast<int>(settings.idle_timeout.count()));
  for (const char* name : wire::kPingTimeoutArguments) builder.AddChannelArgument(name, patience);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, std::min(patience, wire::kPingIntervalMs));
  if (const auto age = static_cast<int>(settings.max_connection_age.count()); age > 0)
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, age);
}

}  // namespace

class Server::Listener {
 public:
  Listener(Server& owner, Audience audience)
      : on_arrival_([&owner, audience](const auto& call) { owner.route(call, audience); }) {
    const Settings& settings = owner.resources_.settings;
    const bool is_for_probes = audience == Audience::kProbes;
    const auto addresses = is_for_probes ? std::vector{settings.health_address} : settings.addresses;
    grpc::ServerBuilder builder;
    configure(builder, settings);
    builder.SetMaxReceiveMessageSize(is_for_probes ? static_cast<int>(kKiB) : kLargestMessageToExplain);
    builder.RegisterAsyncGenericService(&service_);
    loop_ = std::make_unique<EventLoop>(builder.AddCompletionQueue(), settings.busy_poll);
    std::vector<int> ports(addresses.size());
    for (size_t i = 0; i < addresses.size(); ++i) {
      credentials_.push_back(is_for_probes ? grpc::InsecureServerCredentials()
                                           : owner.security_.credentials_for(addresses[i]));
      builder.AddListeningPort(addresses[i], credentials_.back(), &ports[i]);
    }
    server_ = builder.BuildAndStart();
    if (!server_) {
      throw Error(
          fmt::format("cannot listen on {}: expected HOST:PORT or unix:PATH, of this machine and not in use",
                      fmt::join(addresses, " and ")));
    }
    is_for_probes ? loop_->start_polling_slowly() : loop_->start();
    // This many calls can start at the same moment. Others wait inside gRPC.
    for (int i = 0; i < 32; ++i) GrpcCall::accept(service_, *loop_, owner.resources_, on_arrival_);
    for (size_t i = 0; i < addresses.size(); ++i) {
      const std::string& address = addresses[i];
      spdlog::info(
          "{} on {}", is_for_probes ? "answering probes" : "listening",
          address.ends_with(":0") ? concat(address.substr(0, address.size() - 1), ports[i]) : address);
    }
  }

  ~Listener() {
    constexpr auto kTimeToSendLastReplies = 500ms;
    server_->Shutdown(std::chrono::system_clock::now() + kTimeToSendLastReplies);
    loop_->stop();
  }

  void send_clients_away() { send_goaway(*server_); }

  // Each time that the loop has taken the last step that it was given, it gets another.
  Watchdog::Part as_watched() {
    return {"no thread has been free to serve calls", [this, given = uint64_t{0}]() mutable {
              if (steps_taken_ == given) loop_->post([this, step = ++given] { steps_taken_ = step; });
              return given;
            }};
  }

 private:
  const GrpcCall::OnArrival on_arrival_;
  // gRPC goes on asking these for certificates, but does not keep them.
  std::vector<std::shared_ptr<grpc::ServerCredentials>> credentials_;
  std::atomic<uint64_t> steps_taken_ = 0;
  grpc::AsyncGenericService service_;
  std::unique_ptr<EventLoop> loop_;
  std::unique_ptr<grpc::Server> server_;
};

Server::Server(Resources& resources, Security& security)
    : resources_(resources),
      security_(security),
      calls_(resources.settings, CallTable::WhenFull::kShareFairly),
      health_calls_(resources.settings, CallTable::WhenFull::kEndTheOldest),
      probes_(resources.settings, CallTable::WhenFull::kEndTheOldest) {
  wire::keep_grpc_running();
  wire::turn_off_lock_checks();
  for (const Method& method : all_methods()) {
    for (const grpc::StatusCode status : wire::kServerStatuses)
      resources.metrics.expect_calls(method.name, wire::name_of(status));
  }
  pass_time(0ms);
  for_clients_ = std::make_unique<Listener>(*this, Audience::kClients);
  if (!resources.settings.health_address.empty())
    for_probes_ = std::make_unique<Listener>(*this, Audience::kProbes);
  start_watchdog();
  const Settings& settings = resources.settings;
  tick_thread_ =
      start_ticker(std::min<Settings::Duration>({settings.idle_timeout, settings.lease_timeout, 2s}),
                   [this](std::chrono::milliseconds tick) { pass_time(tick); });
}

Server::~Server() = default;

void Server::pass_time(std::chrono::milliseconds time) {
  security_.review(resources_.metrics);
  resources_.metrics.set_ready(is_ready(resources_));
  for (CallTable* table : {&calls_, &health_calls_, &probes_}) {
    for (const auto& call : table->calls()) {
      call->watch(time);
      // A client that has a new token by now can go on with it.
      if (table == &calls_ && !security_.still_admits(call->context()))
        call->abort(
            std::make_exception_ptr(Unavailable("the call's token has been removed from this server")));
    }
  }
  resources_.admission.pass_time(time);
}

void Server::start_watchdog() {
  std::vector<Watchdog::Part> parts = listening_sockets();
  parts.push_back(for_clients_->as_watched());
  // A GPU ends any slab in seconds. The CPU may rightly take minutes over one row, and so is not watched.
  for (const DeviceQueue* gpu : resources_.pool.queues_of(DeviceKind::kGpu)) {
    for (size_t worker = 0; worker < DeviceQueue::kWorkers.size(); ++worker)
      parts.push_back(
          {gpu->device().status().name + " has not ended a slab", [=] { return gpu->slab_on(worker); }});
  }
  watchdog_.emplace(std::move(parts), resources_.settings.stall_timeout,
                    [this](bool has_stalled) { resources_.state.set(kStalled, has_stalled); });
}

void Server::route(const std::shared_ptr<GrpcCall>& call, Audience audience) {
  const Method* method = find_method(call->context().method());
  if (method != nullptr) call->set_method(method->name);
  const bool is_health = method != nullptr && method->is_health();
  const std::exception_ptr error = error_of([&] {
    if (audience == Audience::kProbes && !is_health) throw Unimplemented("this address serves only health");
    std::string client = is_health ? "" : security_.identify(call->context());
    if (method == nullptr) throw Unimplemented("this server has no such method");
    CallTable& table = is_health ? health_calls_ : calls_;
    call->enter(audience == Audience::kProbes ? probes_ : table, std::move(client), method->load);
    method->start(call, resources_);
  });
  if (error) call->finish(error);
}

void Server::drain() {
  const Settings& settings = resources_.settings;
  // Returns whether the condition ceased to hold before the end.
  const auto wait_while = [&](Clock::time_point end, const auto& condition) {
    for (; condition(); std::this_thread::sleep_for(10ms)) {
      if (Clock::now() >= end || resources_.pool.fault().stop_requested()) return false;
    }
    return true;
  };
  const auto always = [] { return true; };
  resources_.state.set(kDraining);
  wait_while(Clock::now() + settings.drain_delay, always);

  const Clock::time_point end = Clock::now() + settings.grace_period;
  resources_.state.set(kLeaving);
  // Fetching a result from a buffer takes a new call, which a client can make only until it is sent away.
  wait_while(end, [&] { return resources_.buffers.may_hold_unread_results(); });
  // The watchdog would go on looking at the descriptors of closed sockets.
  watchdog_.reset();
  for_clients_->send_clients_away();
  spdlog::info("no longer listening");
  constexpr auto kTimeForCallsOnTheirWay = 100ms;
  wait_while(Clock::now() + kTimeForCallsOnTheirWay, always);
  if (!wait_while(end, [&] { return calls_.has_calls_to_finish(); }))
    spdlog::warn("calls are still in progress at the end of the grace period");
}

void Server::cut_off_calls() {
  resources_.state.set(kDraining);
  resources_.state.set(kExiting);
  calls_.close(resources_.pool.fault().stop_requested()
                   ? std::make_exception_ptr(DeviceFault("a device has failed, and the server is exiting"))
                   : std::make_exception_ptr(Unavailable("the server is shutting down")));
  spdlog::info("ending the calls that are still open");
}

}  // namespace sortwire::server
