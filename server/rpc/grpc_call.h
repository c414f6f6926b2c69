// A call from a real client, from its arrival to its line in the log.
#pragma once

#include <grpcpp/generic/async_generic_service.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>

#include "server/rpc/call.h"
#include "server/rpc/call_table.h"
#include "server/rpc/event_loop.h"
#include "wire/status.h"

namespace sortwire::server {

class GrpcCall final : public Call, public std::enable_shared_from_this<GrpcCall> {
 public:
  using OnArrival = std::function<void(const std::shared_ptr<GrpcCall>&)>;

  GrpcCall(EventLoop& loop, Resources& resources);

  // Calls the function for each of the service's calls from now on. It must outlast the loop.
  static void accept(grpc::AsyncGenericService& service, EventLoop& loop, Resources& resources,
                     const OnArrival& on_arrival);

  const grpc::GenericServerContext& context() const { return context_; }

  // `method` is for the log and the metrics, so it must not be the client's own text.
  void set_method(const char* method) { record_.method = method; }
  // Throws Unavailable if the table is full.
  void enter(CallTable& table, std::string client, Load load);

  // Ends the call for its handler now, whatever that or the client is in the middle of.
  void cut_off(const std::exception_ptr& error);
  // It is like cut_off(), but does not wait for the client to take what is still on its way.
  void abort(const std::exception_ptr& error);
  // Tells the call that this much time has passed. It ends if its client has been too slow for too long.
  void watch(std::chrono::milliseconds time);

  const std::string& client() const override { return record_.client; }
  std::chrono::milliseconds lag() const override {
    return std::chrono::round<std::chrono::milliseconds>(lag_.load());
  }
  void evict() override;

  void read(OnRead on_read) override;
  void write(const grpc::ByteBuffer& message, OnWritten on_written) override;
  void finish(const std::exception_ptr& error) override;
  void reply(const grpc::ByteBuffer& only_message) override;
  void post(std::function<void()> function) override;
  void set_waiting(bool is_waiting) override;
  std::chrono::milliseconds longest_wait() const override;
  std::stop_token stop_token() const override { return stop_.get_token(); }
  std::shared_ptr<const void> at_work() const override { return work_; }
  void set_load(Load load) override;
  void expect_heartbeats() override;
  bool may_borrow() const override;

 private:
  using Clock = std::chrono::steady_clock;

  // The tag for an operation, after which function(is_ok) is called.
  template <typename Function>
  void* then(const Function& function);
  void end_read(bool has_message);

  void on_end();
  void fail_operations(std::unique_lock<std::mutex> lock);

  // These need the lock.
  void set_status(const wire::Ending& ending);
  bool must_linger() const;
  void send_status();
  void earn_patience(uint64_t bytes);

  EventLoop& loop_;
  Resources& resources_;
  EventLoop::Demand demand_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  std::stop_source stop_;
  const std::shared_ptr<const void> work_ = std::make_shared<char>();
  CallRecord record_;
  Clock::time_point arrival_;
  std::string request_id_;
  grpc::ByteBuffer incoming_;

  std::mutex mutex_;
  std::optional<CallTable::Entry> entry_;
  OnRead on_read_;
  OnWritten on_written_;
  // It is set once the call's outcome is decided. It is sent when no write is under way.
  std::optional<grpc::Status> status_;
  Load load_ = Load::kNone;
  bool is_writing_ = false;
  bool is_cut_off_ = false;
  bool expects_heartbeats_ = false;
  // How much longer the client may keep the server waiting.
  std::chrono::duration<double> patience_;
  // It grows while the client keeps the server waiting, and each MiB that moves takes a second off.
  std::atomic<std::chrono::duration<double>> lag_{};
};

}  // namespace sortwire::server
