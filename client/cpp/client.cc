#include "client/cpp/client.h"

#include <grpcpp/grpcpp.h>

#include <random>
#include <thread>

#include "client/cpp/calls.h"
#include "proto/runtime.h"
#include "proto/status.h"

namespace sortwire {
namespace {

constexpr std::chrono::milliseconds kFirstWait(50);
constexpr std::chrono::milliseconds kLongestWait(5000);

std::shared_ptr<grpc::Channel> open_channel(const std::string& address) {
  wire::keep_grpc_running();
  grpc::ChannelArguments arguments;
  // By default a channel that failed to connect fails every call for the next second, retries included.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  // gRPC's own retries would keep a copy of what has been sent.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

// Clients that were refused together should not return together.
std::chrono::milliseconds with_jitter(std::chrono::milliseconds wait) {
  thread_local std::minstd_rand random(std::random_device{}());
  return wait * std::uniform_int_distribution(75, 125)(random) / 100;
}

}  // namespace

class Client::Connection {
 public:
  Connection(const std::string& address, ClientOptions options)
      : address_(address), options_(options), stub_(open_channel(address)) {}

  const ClientOptions& options() const { return options_; }

  // Calls attempt(stub, context) until the server is available.
  template <typename Attempt>
  auto with_retries(const Attempt& attempt) {
    using Clock = std::chrono::system_clock;
    const Clock::time_point deadline =
        options_.timeout ? Clock::now() + *options_.timeout : Clock::time_point::max();
    std::chrono::milliseconds wait = kFirstWait;
    for (int attempts = 1;; ++attempts, wait = std::min(2 * wait, kLongestWait)) {
      try {
        grpc::ClientContext context;
        context.set_deadline(deadline);
        return attempt(stub_, context);
      } catch (const Unavailable& error) {
        if (attempts >= options_.max_attempts || Clock::now() + wait >= deadline) {
          throw Unavailable("the server at ", address_, " is not available: ", error.what());
        }
      }
      std::this_thread::sleep_for(with_jitter(wait));
    }
  }

 private:
  const std::string address_;
  const ClientOptions options_;
  v1::SortService::Stub stub_;
};

Client::Client(const std::string& address, ClientOptions options)
    : connection_(std::make_unique<Connection>(address, options)) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

Result Client::run(const Request& request) const {
  const Transport transport = connection_->options().transport;
  const bool is_unary =
      transport == Transport::kAuto ? client::fits_unary_call(request) : transport == Transport::kUnary;
  const auto call = is_unary ? client::call_unary : client::call_stream;
  return connection_->with_retries([&](auto& stub, auto& context) { return call(stub, context, request); });
}

ServerInfo Client::server_info() const {
  v1::GetServerInfoResponse message;
  connection_->with_retries([&](auto& stub, auto& context) {
    wire::throw_unless_ok(stub.GetServerInfo(&context, v1::GetServerInfoRequest(), &message));
  });
  ServerInfo info{message.version(),
                  {},
                  message.host_memory_bytes(),
                  message.host_memory_in_use_bytes(),
                  message.max_job_bytes()};
  for (const v1::DeviceInfo& device : message.devices()) {
    info.devices.push_back({device.name(), device.description(), device.memory_bytes(),
                            device.memory_in_use_bytes(), device.allocations()});
  }
  return info;
}

}  // namespace sortwire
