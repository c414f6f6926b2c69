#pragma once

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "proto/payload.h"
#include "proto/status.h"
#include "sortwire/v1/service.grpc.pb.h"

namespace sortwire::client {

// When the calls that make up one of the user's must give up.
struct Scope {
  std::chrono::system_clock::time_point deadline = std::chrono::system_clock::time_point::max();
  std::stop_token stop = {};
};

class Context : public grpc::ClientContext {
 public:
  explicit Context(const Scope& scope) : on_stop_(scope.stop, [this] { TryCancel(); }) { set_deadline(scope.deadline); }

 private:
  std::stop_callback<std::function<void()>> on_stop_;
};

// One socket to a server, made on first use.
class Connection {
 public:
  using Stub = v1::SortService::Stub;
  template <typename Request, typename Response>
  using Method = std::unique_ptr<grpc::ClientAsyncResponseReader<Response>> (Stub::*)(grpc::ClientContext*, const Request&,
                                                                                      grpc::CompletionQueue*);
  // Gives the next message to send, or nothing after the last.
  using Sender = std::function<std::optional<grpc::ByteBuffer>(const wire::Lender&)>;
  using Receiver = std::function<void(grpc::ByteBuffer&)>;

  explicit Connection(const std::string& address);

  Stub& stub() const { return *stub_; }

  // Makes a unary call, and throws unless its status is OK.
  template <typename Request, typename Response>
  Response call(Method<Request, Response> method, const Request& request, const Scope& scope,
                std::chrono::microseconds busy_time = {}) const {
    grpc::CompletionQueue queue;
    Context context(scope);
    Response response;
    grpc::Status status;
    (stub().*method)(&context, request, &queue)->Finish(&response, &status, nullptr);
    await(queue, busy_time);
    wire::throw_unless_ok(status);
    return response;
  }

  // Makes a streaming call, sending and receiving at the same time. Throws unless its status is OK. Either way,
  // gRPC is then done with the memory that was lent to it.
  void exchange(const char* method, const Scope& scope, const Sender& sender, const Receiver& receiver) const;

 private:
  static void await(grpc::CompletionQueue& queue, std::chrono::microseconds busy_time);

  std::shared_ptr<grpc::Channel> channel_;
  std::shared_ptr<Stub> stub_;
};

// Several connections to one server. One carries about 1 GB/s, whatever the network could.
class ConnectionPool {
 public:
  // The least busy of the pool's connections, which count as busier while this lives.
  class Route {
   public:
    Route(ConnectionPool& pool, size_t width, Scope scope);
    Route(const Route&) = delete;
    Route& operator=(const Route&) = delete;
    ~Route();

    size_t width() const { return chosen_.size(); }
    const Connection& operator[](size_t i) const { return pool_.connections_[chosen_[i]]; }
    const Scope& scope() const { return scope_; }

   private:
    ConnectionPool& pool_;
    std::vector<size_t> chosen_;
    Scope scope_;
  };

  ConnectionPool(const std::string& address, size_t size);

 private:
  std::vector<Connection> connections_;
  std::mutex mutex_;
  std::vector<size_t> users_;
};

using Route = ConnectionPool::Route;

}  // namespace sortwire::client
