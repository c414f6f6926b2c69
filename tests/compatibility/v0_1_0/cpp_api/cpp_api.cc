// The documented C++ API. Arguments: an address with no server, a secure server's, and the folder of its
// secrets.

#undef NDEBUG
#include <sortwire/client.h>
#include <sortwire/private_server.h>
#include <sortwire/request.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <iostream>

using namespace sortwire;
using namespace std::chrono_literals;

namespace {

template <typename... Kinds>
constexpr bool kAreErrors = (std::derived_from<Kinds, Error> && ...);
static_assert(std::derived_from<Error, std::runtime_error> && std::derived_from<DeviceFault, DeviceError>);
static_assert(kAreErrors<InvalidArgument, TooLarge, Unavailable, NotFound, OutOfRange, DeadlineExceeded,
                         Cancelled, Unauthenticated, Unimplemented, DeviceFault, OutOfDeviceMemory>);
static_assert(Key<Float16> && KeyRange<std::vector<int>> && Index<int64_t> &&
              IndexRange<std::span<uint32_t>>);
static_assert(key_type_of<BFloat16>() == KeyType::kBF16 && kMaxConnections >= 64);

const std::vector<float> kScores = {3, 1, 2, 0, 5, 4};
const std::vector<uint64_t> kOffsets = {0, 1, 1, 6};

bool is(const auto& range, std::initializer_list<double> expected) {
  return std::ranges::equal(range, expected);
}

template <typename Expected>
bool throws(const auto& call) {
  try {
    call();
  } catch (const Expected&) {
    return true;
  }
  return false;
}

void operations(const Client& client) {
  const Array<float> sorted = client.sort(kScores);
  assert(is(sorted, {0, 1, 2, 3, 4, 5}) && sorted.size() == 6 && !sorted.empty() &&
         sorted.data()[1] == sorted[1]);
  const Array<int64_t> order = client.argsort<int64_t>(kScores, {Rows::of_length(3), Direction::kDescending});
  assert(is(order, {0, 2, 1, 1, 2, 0}));
  const auto [keys, indices, row_offsets] = client.topk(kScores, 2, {Rows::ragged(kOffsets)});
  assert(is(keys, {3, 5, 4}) && is(indices, {0, 3, 4}) && is(row_offsets, {0, 1, 1, 3}));
  const std::array<double, 3> gaps = {1, NAN, 2};
  const TopK<double, int64_t> top = client.topk<int64_t>(gaps, 2, TopKOptions{.nans = NanOrder::kGreatest});
  assert(is(top.indices, {1, 2}) && top.keys[1] == 2 && top.row_offsets.empty());
  const SortOptions options = {.rows = {}, .direction = Direction::kDescending, .nans = NanOrder::kLast};
  assert(is(client.argsort(gaps, options), {2, 0, 1}));
  assert(client.sort(std::vector<Float16>{{0x3c00}, {0xbc00}})[0].bits == 0xbc00);

  std::vector<float> out(6), best(2);
  std::vector<uint32_t> places(2);
  client.sort_into(kScores, out);
  assert(is(out, {0, 1, 2, 3, 4, 5}));
  assert(is(client.topk_into(kScores, 1, best, places, {Rows::ragged(kOffsets)}), {0, 1, 1, 2}));
  assert(is(best, {3, 5}) && is(places, {0, 3}));
}

void requests(const Client& client) {
  const std::vector<uint8_t> groups = {1, 0, 1, 0, 1, 0};
  const std::vector<uint64_t> ids = {10, 11, 12, 13, 14, 15}, row_k = {1, 2};
  Result result =
      client.run({.keys = {Keys::of(groups), Keys::of(kScores, Direction::kDescending, NanOrder::kLast)},
                  .values = {Values::of(ids)}});
  const std::span<const uint64_t> sorted_ids = result.values[0].as<uint64_t>();
  assert(is(sorted_ids, {15, 11, 13, 14, 10, 12}));
  const Report& report = result.report;
  assert(report.servers.size() == 1 && report.devices.contains("cpu") && !report.kernels.empty());
  assert(report.queue_time + report.upload_time + report.kernel_time + report.download_time >= 0ns);

  const Keys keys = {KeyOrder{KeyType::kF32, Direction::kAscending, NanOrder::kLast},
                     std::as_bytes(std::span(kScores))};
  result = client.run({.keys = {keys},
                       .rows = Rows::of_length(3),
                       .row_k = row_k,
                       .returns_keys = true,
                       .index_type = IndexType::kU32});
  assert(is(result.keys[0].as<float>(), {1, 0, 4}) && is(result.indices.as<uint32_t>(), {1, 0, 2}));
  assert(is(result.row_offsets, {0, 1, 3}));

  std::vector<int64_t> places(2), kept(2);
  const Values values = {8, std::as_bytes(std::span(ids))};
  client.run(Request{.keys = {keys}, .values = {values}, .k = 2, .index_type = IndexType::kI64},
             Destinations{.keys = {},
                          .values = {std::as_writable_bytes(std::span(kept))},
                          .indices = std::as_writable_bytes(std::span(places))});
  assert(is(places, {3, 1}) && is(kept, {13, 11}));
}

void resident_arrays(const Client& client) {
  const ResidentArray<float> logits = client.shared_array<float>(6);
  auto ranks = client.shared_array<uint32_t>(6);
  assert(logits.is_resident() && !logits.empty() && logits.size() == 6 && logits[5] == 0);
  std::ranges::copy(kScores, logits.data());
  client.argsort_into(logits, ranks);
  assert(is(ranks, {3, 1, 2, 0, 5, 4}));
  const ResidentArray<const float> prices = client.upload(kScores);
  assert(prices.is_resident() &&
         is(client.topk(prices, 2, {.direction = Direction::kAscending}).keys, {0, 1}));
}

void transports(const std::string& address) {
  for (const Transport transport :
       {Transport::kUnary, Transport::kStream, Transport::kRemote, Transport::kShared}) {
    const Client client(address, ClientOptions{.credentials = {},
                                               .max_attempts = 3,
                                               .timeout = 60s,
                                               .transport = transport,
                                               .connections = 2,
                                               .busy_poll = 0us});
    const Result result = client.run({.keys = {Keys::of(kScores)}, .returns_keys = true});
    assert(is(result.keys[0].as<float>(), {0, 1, 2, 3, 4, 5}) &&
           result.report.transports.contains(transport));
  }
  assert(std::string(name_of(Transport::kAuto)) == "auto");
}

void description(const Client& client) {
  const ServerInfo info = client.server_info();
  const DeviceInfo& device = info.devices.at(0);
  assert(!info.version.empty() && !info.shared_socket.empty() && device.name == "cpu" &&
         !device.description.empty());
  [[maybe_unused]] const uint64_t counts[] = {info.host_memory_bytes,          info.host_memory_in_use_bytes,
                                              info.max_job_memory_bytes,       info.buffer_memory_bytes,
                                              info.buffer_memory_in_use_bytes, device.memory_bytes,
                                              device.memory_in_use_bytes,      device.allocations};
}

void credentials(const std::string& address, const std::string& folder) {
  Credentials credentials = {.tls = true,
                             .tls_ca = folder + "/ca.crt",
                             .tls_client_cert = folder + "/client.crt",
                             .tls_client_key = folder + "/client.key",
                             .tls_server_name = "server",
                             .token_file = folder + "/token"};
  assert(is(Client(address, {credentials}).sort(kScores), {0, 1, 2, 3, 4, 5}));
  credentials.token_file.clear();
  assert(throws<Unauthenticated>([&] { Client(address, {credentials}).sort(kScores); }));
}

}  // namespace

int main(int argc, char** argv) {
  assert(argc == 4);
  const PrivateServer server({"--devices", "cpu", "--max-job-memory", "32MiB"},
                             PrivateServer::default_program());
  Client first(server.address());
  const Client client = std::move(first);
  assert(server.process_id() > 0 && client.addresses() == std::vector{server.address()});
  operations(client);
  requests(client);
  resident_arrays(client);
  transports(server.address());
  description(client);
  credentials(argv[2], argv[3]);
  assert(throws<InvalidArgument>([&] { client.sort(kScores, {Rows::of_length(4)}); }));
  assert(throws<TooLarge>([&] { client.sort(std::vector<float>(10'000'000)); }));
  assert(throws<Unavailable>([&] { Client(argv[1], {.max_attempts = 1}).sort(kScores); }));
  std::cout << "ok\n";
}
