// What all calls have in common.
#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/async_unary_call.h>
#include <spdlog/spdlog.h>

#include <exception>
#include <memory>
#include <stop_token>
#include <utility>

#include "proto/status.h"
#include "server/rpc/event_loop.h"
#include "server/rpc/resources.h"

namespace sortwire::server {

// The status that a call ends with. `error` is null on success.
inline grpc::Status final_status(const std::exception_ptr& error) {
  if (!error) return grpc::Status::OK;
  const grpc::Status status = wire::to_status(error);
  spdlog::log(status.error_code() == grpc::INTERNAL ? spdlog::level::err : spdlog::level::debug,
              "call ended with status {}: {}", static_cast<int>(status.error_code()), status.error_message());
  return status;
}

// Returns what the function threw, or null. No exception may reach gRPC or a lane.
template <typename Function>
std::exception_ptr error_of(const Function& function) noexcept {
  try {
    function();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

// A call lives while it has an operation under way, or anything else holds a reference.
class Call : public std::enable_shared_from_this<Call> {
 public:
  Call(Resources& resources, EventLoop& loop) : demand_(loop), resources_(resources) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  virtual ~Call() = default;

  // Serves one of the service's methods from now on, with a new `Type` for each call. `method` is the
  // generated Request function.
  template <typename Type, typename Service, typename Method>
  static void serve(Service& service, Method method, Resources& resources, EventLoop& loop) {
    const auto typed = std::make_shared<Type>(resources, loop);
    const std::shared_ptr<Call> call = typed;
    auto* on_end = new EventLoop::Step([call](bool /*is_ok*/) { call->stop_.request_stop(); });
    auto* on_arrival = new EventLoop::Step([=, &service, &resources, &loop](bool has_arrived) {
      // A call that never starts never ends.
      if (!has_arrived) return delete on_end;
      call->demand_.set(Type::kThreads);
      call->start();
      serve<Type>(service, method, resources, loop);
    });
    call->context_.AsyncNotifyWhenDone(on_end);
    if constexpr (requires { typed->request; }) {
      (service.*method)(&call->context_, &typed->request, &typed->stream, loop.queue(), loop.queue(),
                        on_arrival);
    } else {
      (service.*method)(&call->context_, &typed->stream, loop.queue(), loop.queue(), on_arrival);
    }
  }

 protected:
  // None of a call's steps may throw.
  virtual void start() = 0;

  // The tag for an operation, after which function(is_ok) is called.
  template <typename Function>
  void* then(Function function) {
    return new EventLoop::Step([self = shared_from_this(), function](bool is_ok) { function(is_ok); });
  }
  void* last_step() {
    return then([](bool /*is_ok*/) {});
  }

  EventLoop::Demand demand_;
  Resources& resources_;
  // Asked to stop when the call ends, cancelled or not.
  std::stop_source stop_;
  grpc::ServerContext context_;
};

// A call with one request and one response.
template <typename Request, typename Response>
class UnaryCall : public Call {
 public:
  // How many of the event loop's threads it can keep busy.
  static constexpr int kThreads = 1;
  using Call::Call;

  Request request;
  grpc::ServerAsyncResponseWriter<Response> stream{&context_};

 protected:
  void finish(const std::exception_ptr& error) { stream.Finish(response_, final_status(error), last_step()); }

  Response response_;
};

}  // namespace sortwire::server
