#include "client/cpp/connection.h"

#include <grpcpp/generic/generic_stub.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <utility>

#include "kernels/core/error.h"
#include "proto/runtime.h"
#include "proto/status.h"

namespace sortwire::client {
namespace {

std::shared_ptr<grpc::Channel> open_channel(const std::string& address) {
  wire::keep_grpc_running();
  grpc::ChannelArguments arguments;
  // Otherwise all channels to one address would share a socket.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // By default a channel that failed to connect fails every call for the next second, retries included.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  // gRPC's own retries would keep a copy of what has been sent.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  for (const auto& [name, value] : wire::kFlowControl) arguments.SetInt(name, value);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

// A streaming call with a read and a write under way at once, on the calling thread.
class Stream {
 public:
  Stream(const std::shared_ptr<grpc::Channel>& channel, const std::string& method, const Scope& scope)
      : context_(scope), stream_(grpc::GenericStub(channel).PrepareCall(&context_, method, &queue_)) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() {
    if (under_way_ > 0) context_.TryCancel();
    while (under_way_ > 0) await();
  }

  grpc::Status run(const std::function<std::optional<grpc::ByteBuffer>()>& sender,
                   const Connection::Receiver& receiver) {
    const auto write_next = [&] {
      const std::optional<grpc::ByteBuffer> message = sender();
      message ? stream_->Write(*message, begin(&writing_)) : stream_->WritesDone(begin(nullptr));
    };
    stream_->StartCall(begin(nullptr));
    if (await()) {
      write_next();
      stream_->Read(&incoming_, begin(&incoming_));
    }
    // A write fails if the server has ended the call. The status then says why.
    while (under_way_ > 0) {
      if (!await()) continue;
      if (done_ == &writing_) write_next();
      if (done_ == &incoming_) {
        receiver(incoming_);
        stream_->Read(&incoming_, begin(&incoming_));
      }
    }
    grpc::Status status;
    stream_->Finish(&status, begin(nullptr));
    await();
    return status;
  }

 private:
  void* begin(void* tag) {
    ++under_way_;
    return tag;
  }

  // Returns whether the step succeeded.
  bool await() {
    bool is_ok = false;
    queue_.Next(&done_, &is_ok);
    --under_way_;
    return is_ok;
  }

  grpc::CompletionQueue queue_;
  Context context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::ByteBuffer incoming_;
  char writing_ = 0;
  void* done_ = nullptr;
  int under_way_ = 0;
};

// Does not end until every reference that it gave out has gone.
class Loan {
 public:
  Loan() = default;
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    const std::future<void> returned = reference_->get_future();
    reference_.reset();
    returned.wait();  // A promise that is destroyed makes its future ready.
  }

  wire::Lender lender() const { return reference_; }

 private:
  std::shared_ptr<std::promise<void>> reference_ = std::make_shared<std::promise<void>>();
};

}  // namespace

Connection::Connection(const std::string& address)
    : channel_(open_channel(address)), stub_(v1::SortService::NewStub(channel_)) {}

void Connection::await(grpc::CompletionQueue& queue, std::chrono::microseconds busy_time) {
  static const unsigned most_busy = std::thread::hardware_concurrency() / 4;
  static std::atomic<unsigned> waiting = 0;
  const bool may_poll = ++waiting <= most_busy;
  void* tag = nullptr;
  bool is_ok = false;
  wire::next_event(queue, may_poll ? busy_time : std::chrono::microseconds(0), &tag, &is_ok);
  --waiting;
}

void Connection::exchange(const char* method, const Scope& scope, const Sender& sender,
                          const Receiver& receiver) const {
  const Loan loan;
  Stream stream(channel_, concat('/', v1::SortService::service_full_name(), '/', method), scope);
  wire::throw_unless_ok(stream.run([&] { return sender(loan.lender()); }, receiver));
}

ConnectionPool::ConnectionPool(const std::string& address, size_t size) : users_(size) {
  connections_.reserve(size);
  for (size_t i = 0; i < size; ++i) connections_.emplace_back(address);
}

Route::Route(ConnectionPool& pool, size_t width, Scope scope) : pool_(pool), chosen_(width), scope_(std::move(scope)) {
  const std::lock_guard lock(pool_.mutex_);
  for (size_t& i : chosen_) {
    i = std::ranges::min_element(pool_.users_) - pool_.users_.begin();
    ++pool_.users_[i];
  }
}

Route::~Route() {
  const std::lock_guard lock(pool_.mutex_);
  for (const size_t i : chosen_) --pool_.users_[i];
}

}  // namespace sortwire::client
