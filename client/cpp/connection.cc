#include "client/cpp/connection.h"

#include <grpcpp/generic/generic_stub.h>

#include <algorithm>
#include <future>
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
  for (const auto& [name, value] : wire::kChannelArguments) arguments.SetInt(name, value);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

// Has a read and a write under way at once, on the calling thread.
grpc::Status run_stream(grpc::GenericStub stub, const std::string& method, const Scope& scope,
                        const std::function<std::optional<grpc::ByteBuffer>()>& sender,
                        const Connection::Receiver& receiver) {
  struct Stream {
    std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call;
    grpc::ByteBuffer incoming;
    grpc::Status status;
  };
  Operations operations(scope);
  Stream& stream = operations.keep<Stream>();
  void* const reading = &stream.incoming;
  void* const writing = &stream.call;
  const auto read = [&] { stream.call->Read(&stream.incoming, operations.begin(reading)); };
  const auto write = [&] {
    const std::optional<grpc::ByteBuffer> message = sender();
    message ? stream.call->Write(*message, operations.begin(writing))
            : stream.call->WritesDone(operations.begin());
  };
  stream.call = stub.PrepareCall(operations.context(), method, operations.queue());
  stream.call->StartCall(operations.begin(&stream.status));
  if (operations.await() != nullptr) {
    write();
    read();
  }
  // A write fails if the server has ended the call. The status then says why.
  while (operations.any_under_way()) {
    const void* done = operations.await();
    if (done == writing) write();
    if (done != reading) continue;
    receiver(stream.incoming);
    read();
  }
  stream.call->Finish(&stream.status, operations.begin());
  operations.await();
  return stream.status;
}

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

void Connection::exchange(const char* method, const Scope& scope, const Sender& sender,
                          const Receiver& receiver) const {
  const Loan loan;
  // A call with a deadline may be abandoned in mid-write, so it gives gRPC copies.
  const auto next = [&] { return sender(scope.has_deadline() ? nullptr : loan.lender()); };
  const std::string path = concat('/', v1::SortService::service_full_name(), '/', method);
  wire::throw_unless_ok(run_stream(grpc::GenericStub(channel_), path, scope, next, receiver));
}

ConnectionPool::ConnectionPool(const std::string& address, size_t size) : users_(size) {
  connections_.reserve(size);
  for (size_t i = 0; i < size; ++i) connections_.emplace_back(address);
}

Route::Route(ConnectionPool& pool, size_t width, Scope scope)
    : pool_(pool), chosen_(width), scope_(std::move(scope)) {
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
