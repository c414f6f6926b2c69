#include "client/cpp/client.h"

#include <algorithm>
#include <bit>
#include <mutex>

#include "client/cpp/checked_job.h"
#include "client/cpp/delivery.h"
#include "client/cpp/fleet.h"
#include "kernels/core/slab.h"

namespace sortwire {
namespace {

using client::Endpoint;
using client::ResidentTable;
using client::Route;

std::vector<ResidentTable::Entry> residents_of(const Request& request, const Job& job,
                                               const ResidentTable& table) {
  std::vector<ResidentTable::Entry> found;
  const auto look_up = [&](const void* start) {
    if (start == nullptr) return;
    if (auto entry = table.find({static_cast<const std::byte*>(start), 1}); entry.resident)
      found.push_back(entry);
  };
  for (const Column& column : job.columns) {
    look_up(column.input);
    look_up(column.result);
  }
  look_up(job.indices);
  look_up(job.row_offsets);
  if (request.row_k) look_up(request.row_k->data());
  return found;
}

// A part for each connection, of a size that repays a call and that any server has room for.
std::vector<Slab> cut_into_parts(const Job& job, size_t connections) {
  const uint64_t bytes = array_bytes(job.shape);
  const uint64_t target = std::clamp(divide_up(bytes, connections), 2 * kMiB, 32 * kMiB);
  if (bytes <= target) return {{0, job.shape}};
  return cut_into_slabs(job, [&](const JobShape& part) { return array_bytes(part) <= target; });
}

// Jobs of one kind take much the same path through a server.
std::string kind_of(const JobShape& shape) {
  std::string kind = concat(std::bit_width(shape.rows.length), ' ', std::bit_width(shape.result_length()),
                            ' ', shape.result_width(), shape.rows.is_ragged ? " ragged" : "");
  for (size_t i = 0; i < shape.column_count(); ++i) kind += concat(' ', shape.width(i));
  return kind;
}

}  // namespace

struct Client::State {
  client::Fleet fleet;
  ResidentTable residents = {};
};

Client::Client(const std::string& addresses, const ClientOptions& options)
    : state_(new State{client::Fleet(addresses, options)}) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

Result Client::run(const Request& request, const Destinations& into) const {
  client::CheckedJob checked(request, into);
  const Job& job = checked.job;
  const ClientOptions& options = state_->fleet.options();
  // A job whose data is on a server goes there whole.
  const auto residents = residents_of(request, job, state_->residents);
  const size_t connections = options.connections * state_->fleet.endpoints().size();
  const std::vector<Slab> parts =
      residents.empty() ? cut_into_parts(job, connections) : std::vector<Slab>{{0, job.shape}};

  std::mutex mutex;
  const auto run_part = [&](size_t part, Endpoint& endpoint, const Route& route) {
    Report report = deliver(SlabJob(job, parts[part]).job(), options, state_->residents, endpoint, route);
    const std::lock_guard lock(mutex);
    checked.result.report.add(std::move(report));
  };
  state_->fleet.run(parts.size(), run_part, residents.empty() ? nullptr : residents[0].home,
                    parts.size() > 1 ? kind_of(job.shape) : "");
  for (const auto& entry : residents) entry.resident->check_intact();
  return std::move(checked.result);
}

ResidentArray<std::byte> Client::shared_bytes(uint64_t size) const {
  ResidentArray<std::byte> array;
  const auto try_to_share = [&](size_t /*part*/, Endpoint& endpoint, const Route& route) {
    const std::string socket = endpoint.shared_socket(route.scope());
    if (socket.empty()) return;
    try {
      const std::shared_ptr<client::Buffer> buffer = endpoint.open_buffer(size, socket, route);
      const auto resident = std::make_shared<client::SharedResident>(endpoint, buffer);
      state_->residents.add(resident, endpoint);
      array = {resident, buffer->bytes(), true};
    } catch (const NotFound&) {
      array = {};  // The socket is another server's.
    }
  };
  if (size == 0) return array;
  for (size_t i = 0; i < state_->fleet.endpoints().size() && array.empty(); ++i)
    state_->fleet.run(1, try_to_share);
  if (!array.empty()) return array;
  const auto ordinary = std::make_shared<Mapping>(size, MAP_PRIVATE | MAP_ANONYMOUS);
  return {ordinary, ordinary->bytes(), false};
}

ResidentArray<const std::byte> Client::upload_bytes(std::span<const std::byte> bytes) const {
  if (bytes.empty()) return {};
  Bytes copy(bytes.size());
  std::ranges::copy(bytes, copy.begin());
  const auto resident = std::make_shared<client::UploadedResident>(std::move(copy));
  bool is_resident = false;
  state_->fleet.run(1, [&](size_t /*part*/, Endpoint& endpoint, const Route& route) {
    try {
      is_resident = resident->buffer_on(endpoint, route) != nullptr;
    } catch (const NotFound&) {
      endpoint.note_buffer_missed();
    }
    if (is_resident) state_->residents.add(resident, endpoint);
  });
  return {resident, resident->bytes(), is_resident};
}

std::vector<std::string> Client::addresses() const {
  std::vector<std::string> addresses;
  for (const Endpoint& endpoint : state_->fleet.endpoints()) addresses.push_back(endpoint.address());
  return addresses;
}

ServerInfo Client::server_info() const {
  v1::GetServerInfoResponse message;
  state_->fleet.run(1, [&](size_t /*part*/, Endpoint& endpoint, const Route& route) {
    message = endpoint.info(route.scope());
  });
  ServerInfo info{.version = message.version(),
                  .host_memory_bytes = message.host_memory_bytes(),
                  .host_memory_in_use_bytes = message.host_memory_in_use_bytes(),
                  .max_job_memory_bytes = message.max_job_memory_bytes(),
                  .buffer_memory_bytes = message.buffer_memory_bytes(),
                  .buffer_memory_in_use_bytes = message.buffer_memory_in_use_bytes(),
                  .shared_socket = message.shared_socket()};
  for (const v1::DeviceInfo& device : message.devices()) {
    info.devices.push_back({device.name(), device.description(), device.memory_bytes(),
                            device.memory_in_use_bytes(), device.allocations()});
  }
  return info;
}

}  // namespace sortwire
