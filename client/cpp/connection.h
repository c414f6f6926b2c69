#pragma once

#include <grpcpp/grpcpp.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "client/cpp/channel_factory.h"
#include "client/cpp/pending_operations.h"
#include "sortwire/v1/service.grpc.pb.h"
#include "wire/payload.h"
#include "wire/status.h"

namespace sortwire::client {

class Connection {
 public:
  using Stub = v1::SortService::Stub;
  template <typename Request, typename Response>
  using Method = std::unique_ptr<grpc::ClientAsyncResponseReader<Response>> (Stub::*)(grpc::ClientContext*,
                                                                                      const Request&,
                                                                                      grpc::CompletionQueue*);
  // Gives the next message to send, or nothing after the last.
  using Sender = std::function<std::optional<grpc::ByteBuffer>(const wire::Lender&)>;
  using Receiver = std::function<void(grpc::ByteBuffer&)>;

  Connection(const std::string& address, std::shared_ptr<const ChannelFactory> channels,
             Pings pings = Pings::kOn);

  Stub& stub() const { return *stub_; }
  const ChannelFactory& channels() const { return *channels_; }

  wire::Ending ending_of(grpc::Status status, const grpc::ClientContext& grpc_context) const;
  // A channel that could not connect fails every call for seconds to come, so retries need a new one. So do
  // those of a call that missed a buffer, since a proxy may tie the connection to a replica that lacks it.
  bool has_failed() const { return has_failed_; }

  // Makes a unary call, and throws unless its status is OK.
  template <typename Request, typename Response>
  Response call(Method<Request, Response> method, const Request& request, const CallContext& context,
                std::chrono::microseconds busy_time = {}) const {
    PendingOperations operations(context);
    channels_->add_headers(*operations.grpc_context(), *context.metadata);
    auto& [response, status] = operations.keep<std::pair<Response, grpc::Status>>();
    (stub().*method)(operations.grpc_context(), request, operations.queue())
        ->Finish(&response, &status, operations.begin());
    operations.await(busy_time);
    ending_of(status, *operations.grpc_context()).throw_unless_ok();
    return std::move(response);
  }

  // Makes a streaming call, sending and receiving at the same time. Throws unless its status is OK. Either
  // way, gRPC is then done with any memory that was lent to it.
  void exchange(const char* method, const CallContext& context, const Sender& sender,
                const Receiver& receiver) const;

 private:
  const std::shared_ptr<const ChannelFactory> channels_;
  const std::shared_ptr<grpc::Channel> channel_;
  const std::unique_ptr<Stub> stub_;
  mutable std::atomic<bool> has_failed_ = false;
};

// Several connections to one server. One carries about 1 GB/s, whatever the network could.
class ConnectionPool {
 public:
  // Some of the pool's connections. Each is the least busy one when it is first used, and counts as busier
  // from then on, while this lives.
  class Route {
   public:
    // The context must outlive this.
    Route(ConnectionPool& pool, size_t width, const CallContext& context);
    Route(const Route&) = delete;
    Route& operator=(const Route&) = delete;
    ~Route();

    size_t width() const { return chosen_.size(); }
    // Threads may ask for different ones at once.
    const Connection& operator[](size_t i) const;
    // None may be in use.
    void replace_failed() const;
    const CallContext& context() const { return context_; }

   private:
    ConnectionPool& pool_;
    // Each comes with its place in the pool.
    mutable std::vector<std::pair<size_t, std::shared_ptr<const Connection>>> chosen_;
    const CallContext& context_;
  };

  ConnectionPool(std::string address, std::shared_ptr<const ChannelFactory> channels, size_t size);

  size_t user_count() const { return route_count_; }

 private:
  // It needs the lock.
  const std::shared_ptr<const Connection>& sound_connection(size_t place);

  std::atomic<size_t> route_count_ = 0;
  const std::string address_;
  const std::shared_ptr<const ChannelFactory> channels_;
  std::mutex mutex_;
  // Each is null until its first use.
  std::vector<std::shared_ptr<const Connection>> connections_;
  std::vector<size_t> users_;
};

using Route = ConnectionPool::Route;

}  // namespace sortwire::client
