// A call as its handler sees it. Every call is a stream of unparsed messages, a unary one too, so that the
// server can refuse it or cut it off before its first message has come.
#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "server/rpc/resources.h"
#include "server/rpc/thread_policy.h"
#include "wire/payload.h"

namespace sortwire::server {

// Returns what the function threw, or null. No exception may reach gRPC or a worker.
template <typename Function>
std::exception_ptr error_of(const Function& function) noexcept {
  try {
    function();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

// Any thread may use one. It can have one read and one write under way. Each one's function is called exactly
// once, later, and must not throw. Once the call has ended, for whatever reason, both fail.
class Call : public Holder {
 public:
  // It gets null when no more messages will come.
  using OnRead = std::function<void(grpc::ByteBuffer*)>;
  using OnWritten = std::function<void(bool was_sent)>;

  virtual void read(OnRead on_read) = 0;
  virtual void write(const grpc::ByteBuffer& message, OnWritten on_written) = 0;

  // These end the call, unless it has ended. `error` is null on success.
  virtual void finish(const std::exception_ptr& error) = 0;
  virtual void reply(const grpc::ByteBuffer& only_message) = 0;

  // Has one of the event loop's threads call the function.
  virtual void post(std::function<void()> function) = 0;
  // While a call waits for memory, it has a message that the budget does not cover.
  virtual void set_waiting(bool is_waiting) = 0;
  virtual std::chrono::milliseconds longest_wait() const = 0;

  // It is asked to stop when the call has ended.
  virtual std::stop_token stop_token() const = 0;
  // While a copy of this lives, the client is waiting for the server, and so is not idle.
  virtual std::shared_ptr<const void> at_work() const = 0;
  virtual void set_load(Load load) = 0;
  // From now on the client may be silent for --lease-timeout after each message, in place of --idle-timeout.
  virtual void expect_heartbeats() = 0;
  // Whether a write may borrow memory. If not, nothing would get it back from a frozen client.
  virtual bool may_borrow() const = 0;
};

// Serves one call. It lives while it has an operation under way, or anything else holds a reference.
class Handler : public std::enable_shared_from_this<Handler> {
 public:
  Handler(std::shared_ptr<Call> call, Resources& resources) : call_(std::move(call)), resources_(resources) {}
  Handler(const Handler&) = delete;
  Handler& operator=(const Handler&) = delete;
  virtual ~Handler() = default;

  virtual void start() = 0;

 protected:
  template <typename Function>
  auto then(Function function) {
    return [self = shared_from_this(), function](auto outcome) { function(outcome); };
  }

  // Reads the one request of a call that has no more, and ends the call if function(request, payload) throws.
  template <typename Request, typename Function>
  void read_request(Function function) {
    call_->read(then([this, function](grpc::ByteBuffer* message) {
      const std::exception_ptr error = error_of([&] {
        if (message == nullptr) throw InvalidArgument("the call ended before its request");
        Request request;
        wire::Payload payload(*message, request, resources_.settings.max_columns);
        message->Clear();
        function(request, payload);
      });
      if (error) call_->finish(error);
    }));
  }

  // Calls function(reservation) now or when the call's turn has come. Ends the call if that throws, or if the
  // turn never comes. A call may reserve only once.
  void reserve(const Admission::Need& need,
               const std::function<void(std::shared_ptr<Admission::Reservation>)>& function);

  const std::shared_ptr<Call> call_;
  Resources& resources_;
  std::chrono::nanoseconds time_waited_{};

 private:
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

}  // namespace sortwire::server
