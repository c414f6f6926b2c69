#include "client/cpp/connection.h"

#include <grpcpp/generic/generic_stub.h>

#include <algorithm>
#include <future>
#include <utility>

#include "kernels/core/error.h"
#include "wire/status.h"

namespace sortwire::client {
namespace {

// Has a read and a write under way at once, on the calling thread.
grpc::Status run_stream(grpc::GenericStub stub, const std::string& method, PendingOperations& operations,
                        const std::function<std::optional<grpc::ByteBuffer>()>& sender,
                        const Connection::Receiver& receiver) {
  struct Stream {
    std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call;
    grpc::ByteBuffer incoming;
    grpc::Status status;
  };
  Stream& stream = operations.keep<Stream>();
  void* const reading = &stream.incoming;
  void* const writing = &stream.call;
  const auto read = [&] { stream.call->Read(&stream.incoming, operations.begin(reading)); };
  const auto write = [&] {
    const std::optional<grpc::ByteBuffer> message = sender();
    message ? stream.call->Write(*message, operations.begin(writing))
            : stream.call->WritesDone(operations.begin());
  };
  stream.call = stub.PrepareCall(operations.grpc_context(), method, operations.queue());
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

Connection::Connection(const std::string& address, std::shared_ptr<const ChannelFactory> channels,
                       Pings pings)
    : channels_(std::move(channels)),
      channel_(channels_->open_channel(address, pings)),
      stub_(v1::SortService::NewStub(channel_)) {}

wire::Ending Connection::ending_of(grpc::Status status, const grpc::ClientContext& grpc_context) const {
  wire::Ending ending = wire::Ending::of(std::move(status), grpc_context);
  if (ending.is_out_of_reach() || ending.status.error_code() == grpc::NOT_FOUND) has_failed_ = true;
  return ending;
}

void Connection::exchange(const char* method, const CallContext& context, const Sender& sender,
                          const Receiver& receiver) const {
  const Loan loan;
  // A call that may be abandoned in mid-write gives gRPC copies.
  const auto next = [&] { return sender(context.may_be_abandoned() ? nullptr : loan.lender()); };
  const std::string path = concat('/', v1::SortService::service_full_name(), '/', method);
  PendingOperations operations(context);
  channels_->add_headers(*operations.grpc_context(), *context.metadata);
  grpc::Status status = run_stream(grpc::GenericStub(channel_), path, operations, next, receiver);
  ending_of(std::move(status), *operations.grpc_context()).throw_unless_ok();
}

ConnectionPool::ConnectionPool(std::string address, std::shared_ptr<const ChannelFactory> channels,
                               size_t size)
    : address_(std::move(address)), channels_(std::move(channels)), connections_(size), users_(size) {}

Route::Route(ConnectionPool& pool, size_t width, const CallContext& context)
    : pool_(pool), chosen_(width), context_(context) {}

const Connection& Route::operator[](size_t i) const {
  auto& [place, connection] = chosen_[i];
  if (connection) return *connection;
  const std::lock_guard lock(pool_.mutex_);
  place = std::ranges::min_element(pool_.users_) - pool_.users_.begin();
  connection = pool_.sound_connection(place);
  ++pool_.users_[place];
  if (i == 0) ++pool_.route_count_;
  return *connection;
}

void Route::replace_failed() const {
  const std::lock_guard lock(pool_.mutex_);
  for (auto& [place, connection] : chosen_) {
    if (connection && connection->has_failed()) connection = pool_.sound_connection(place);
  }
}

const std::shared_ptr<const Connection>& ConnectionPool::sound_connection(size_t place) {
  std::shared_ptr<const Connection>& kept = connections_[place];
  if (!kept || kept->has_failed()) kept = std::make_shared<Connection>(address_, channels_);
  return kept;
}

Route::~Route() {
  if (chosen_[0].second) --pool_.route_count_;
  const std::lock_guard lock(pool_.mutex_);
  for (const auto& [place, connection] : chosen_) pool_.users_[place] -= connection ? 1 : 0;
}

}  // namespace sortwire::client
