#include "client/cpp/client.h"

#include <algorithm>
#include <mutex>

#include "client/cpp/balancer.h"
#include "client/cpp/checked_job.h"
#include "client/cpp/delivery.h"
#include "client/cpp/fork.h"
#include "kernels/core/slab.h"

namespace sortwire {
namespace {

using client::Endpoint;
using client::Part;
using client::ResidentTable;
using client::Route;

Endpoint* home_of(const HostJob& job, const ResidentTable& table) {
  for (const JobArray& array : arrays_of(job.shape, job.result_count())) {
    if (Endpoint* home = table.find({job.start_of(array), array.bytes()}).home) return home;
  }
  return nullptr;
}

}  // namespace

struct Client::State {
  client::Balancer balancer;
  ResidentTable residents = {};

  // Call it before any lock is taken, since a thread of the parent's may have held it.
  State& unless_inherited() {
    if (!client::is_inherited()) return *this;
    throw Error(
        "this process was forked after a sortwire call, which gRPC does not survive; fork earlier, or exec");
  }
};

Client::Client(const std::string& addresses, const ClientOptions& options)
    : state_(new State{client::Balancer(addresses, options)}) {}
Client::Client(std::shared_ptr<State> state, CallOptions options)
    : state_(std::move(state)), call_options_(std::move(options)) {}
Client::Client(Client&&) noexcept = default;

Client& Client::operator=(Client&& other) noexcept {
  Client old(std::move(other));
  state_.swap(old.state_);
  std::swap(call_options_, old.call_options_);
  return *this;
}

Client::~Client() {
  if (client::is_inherited()) client::abandon(std::move(state_));
}

Client Client::with(CallOptions options) const {
  client::check_metadata(options.metadata, state_->balancer.options().credentials);
  if (!options.deadline) options.deadline = call_options_.deadline;
  if (!options.stop.stop_possible()) options.stop = call_options_.stop;
  options.metadata = client::merge(call_options_.metadata, options.metadata);
  return {state_, std::move(options)};
}

Result Client::run(const Request& request, const Destinations& into) const {
  State& state = state_->unless_inherited();
  client::CheckedJob checked(request, into);
  const HostJob& job = checked.job;
  const ClientOptions& options = state.balancer.options();
  // A job whose data is on a server goes there whole.
  Endpoint* const home = home_of(job, state.residents);
  const Part whole = client::whole_of(job.shape);
  const std::vector<Part> parts =
      home != nullptr ? std::vector{whole}
                      : client::cut_into_parts(job, options.connections * state.balancer.endpoints().size());

  std::mutex mutex;
  const auto run_part = [&](Part part, Endpoint& endpoint, const Route& route) {
    std::optional<SlabJob> slab;
    if (part.end_row - part.first_row != whole.end_row)
      slab.emplace(job, slab_of(job, part.first_row, part.end_row));
    Report report = deliver(slab ? slab->job() : job, options, state.residents, endpoint, route);
    const std::lock_guard lock(mutex);
    checked.result.report.add(std::move(report));
  };
  state.balancer.run(parts, run_part, call_options_, home,
                     parts.size() > 1 ? client::kind_of(job.shape) : "");
  return checked.take_result();
}

ResidentArray<std::byte> Client::shared_bytes(uint64_t size) const {
  State& state = state_->unless_inherited();
  ResidentArray<std::byte> array;
  const auto try_to_share = [&](Endpoint& endpoint, const Route& route) {
    if (!endpoint.shares_memory(route.context())) return;
    try {
      const std::shared_ptr<client::Buffer> buffer =
          endpoint.open_buffer(size, v1::BUFFER_KIND_SHARED, route);
      const auto resident = std::make_shared<client::SharedResident>(endpoint, buffer);
      state.residents.add(resident, endpoint);
      array = {resident, buffer->bytes(), true};
    } catch (const NotFound&) {
      array = {};  // The socket is another server's.
    }
  };
  if (size == 0) return array;
  for (Endpoint* endpoint : state.balancer.in_turn()) {
    state.balancer.run_one(try_to_share, call_options_, endpoint);
    if (!array.empty()) return array;
  }
  const auto ordinary = std::make_shared<Mapping>(size, MAP_PRIVATE | MAP_ANONYMOUS);
  return {ordinary, ordinary->bytes(), false};
}

ResidentArray<const std::byte> Client::upload_bytes(std::span<const std::byte> bytes) const {
  State& state = state_->unless_inherited();
  if (bytes.empty()) return {};
  Bytes copy(bytes.size());
  std::ranges::copy(bytes, copy.begin());
  const auto resident = std::make_shared<client::UploadedResident>(std::move(copy));
  bool is_resident = false;
  const auto try_to_upload = [&](Endpoint& endpoint, const Route& route) {
    try {
      is_resident = resident->restore(endpoint, route);
    } catch (const Unimplemented&) {
      return;
    }
    if (is_resident) state.residents.add(resident, endpoint);
  };
  state.balancer.run_one(try_to_upload, call_options_);
  return {resident, resident->bytes(), is_resident};
}

std::vector<std::string> Client::addresses() const {
  std::vector<std::string> addresses;
  for (const Endpoint& endpoint : state_->balancer.endpoints()) addresses.push_back(endpoint.address());
  return addresses;
}

ServerInfo Client::server_info() const {
  v1::GetServerInfoResponse message;
  state_->unless_inherited().balancer.run_one(
      [&](Endpoint& endpoint, const Route& route) { message = endpoint.info(route.context()); },
      call_options_);
  ServerInfo info{.version = message.version(),
                  .host_memory_bytes = message.host_memory_bytes(),
                  .host_memory_in_use_bytes = message.host_memory_in_use_bytes(),
                  .max_job_memory_bytes = message.max_job_memory_bytes(),
                  .buffer_memory_bytes = message.buffer_memory_bytes(),
                  .buffer_memory_in_use_bytes = message.buffer_memory_in_use_bytes(),
                  .shared_socket = message.shared_socket()};
  for (const v1::DeviceInfo& device : message.devices()) {
    info.devices.push_back({device.name(), device.description(), device.memory_bytes(),
                            device.memory_in_use_bytes(), device.allocations(), device.cache_bytes()});
  }
  return info;
}

}  // namespace sortwire
