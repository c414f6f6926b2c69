#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "client/cpp/request.h"
#include "client/cpp/resident_array.h"

namespace sortwire {

inline constexpr size_t kMaxConnections = 64;

// Any of the TLS settings turns it on, except over a Unix socket. The files are PEM.
struct Credentials {
  bool tls = false;
  // The CAs to trust, in place of the system's.
  std::string tls_ca = {};
  // Mutual TLS needs these two.
  std::string tls_client_cert = {};
  std::string tls_client_key = {};
  // The name on the server's certificate, where that is not its address.
  std::string tls_server_name = {};
  // Its first token is sent as a bearer token.
  std::string token_file = {};
};

// Headers for the server or a proxy, such as x-request-id or traceparent. Their names are in lower case.
using Metadata = std::vector<std::pair<std::string, std::string>>;

struct ClientOptions {
  Credentials credentials = {};
  // Each server gets so many while all are out of reach. The wait starts at 50 ms and doubles.
  int max_attempts = 6;
  // It limits a whole call, its retries included. A call without one tries busy servers for a minute.
  std::optional<std::chrono::milliseconds> timeout = {};
  Transport transport = Transport::kAuto;
  // Large jobs have at most this many to each server, and take up to as many threads. Small jobs have their
  // own.
  size_t connections = 8;
  // A call through shared memory polls this long before it sleeps. At most a quarter of the cores do so.
  std::chrono::microseconds busy_poll = std::chrono::milliseconds(5);
  Metadata metadata = {};
};

// Client::with() takes these.
struct CallOptions {
  // It takes the place of the client's timeout.
  std::optional<std::chrono::system_clock::time_point> deadline = {};
  // A request to stop makes the call throw Cancelled.
  std::stop_token stop = {};
  // It is added to the client's own, and wins over a header of the same name.
  Metadata metadata = {};
};

struct SortOptions {
  Rows rows = {};
  Direction direction = Direction::kAscending;
  NanOrder nans = NanOrder::kLast;
  Lengths lengths = {};
};

struct TopKOptions {
  Rows rows = {};
  Direction direction = Direction::kDescending;
  NanOrder nans = NanOrder::kLast;
  Lengths lengths = {};
  // These mean the same as in Request.
  uint64_t start = 0;
  bool sorted = true;
  std::vector<Condition> where = {};
};

template <typename T>
concept Index = std::same_as<T, uint32_t> || std::same_as<T, int64_t>;

template <typename Range>
concept IndexRange = std::ranges::contiguous_range<Range> && Index<std::ranges::range_value_t<Range>>;

template <Key T, Index I>
struct TopK {
  Array<T> keys;
  Array<I> indices;
  // It is empty unless the rows are ragged.
  Array<uint64_t> row_offsets;
};

// Group i has keys[i], and its entries' indices run from offsets[i] to offsets[i + 1].
template <Key T, Index I>
struct Groups {
  Array<T> keys;
  Array<uint64_t> offsets;
  Array<I> indices;
};

struct DeviceInfo {
  std::string name;
  std::string description;
  uint64_t memory_bytes = 0;
  uint64_t memory_in_use_bytes = 0;
  uint64_t allocations = 0;
  uint64_t cache_bytes = 0;
};

struct ServerInfo {
  std::string version;
  std::vector<DeviceInfo> devices = {};
  uint64_t host_memory_bytes = 0;
  uint64_t host_memory_in_use_bytes = 0;
  uint64_t max_job_memory_bytes = 0;
  uint64_t buffer_memory_bytes = 0;
  uint64_t buffer_memory_in_use_bytes = 0;
  // It is empty if it offers no shared memory.
  std::string shared_socket;
};

// Connections to one or more servers, which any number of threads may share. Failures are the exceptions of
// error.h.
class Client {
 public:
  // Takes HOST:PORT or unix:PATH, or several of those with commas between them. It connects on first use.
  explicit Client(const std::string& addresses, const ClientOptions& options = {});
  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  ~Client();

  // Returns a client that shares this one's connections and arrays, and makes its calls with these options.
  // It is cheap enough to make for each call.
  Client with(CallOptions options) const;

  // If this throws, the destinations hold anything, but nothing writes to them any more. A shared array that
  // the server might still write to becomes ordinary memory.
  Result run(const Request& request, const Destinations& into = {}) const;

  template <KeyRange Range, typename T = std::ranges::range_value_t<Range>>
  Array<T> sort(const Range& keys, const SortOptions& options = {}) const {
    return Array<T>(std::move(run(sort_request(keys, options)).keys.at(0)));
  }

  template <Index I = uint32_t, KeyRange Range>
  Array<I> argsort(const Range& keys, const SortOptions& options = {}) const {
    return Array<I>(run(argsort_request<I>(keys, options)).indices);
  }

  template <Index I = uint32_t, KeyRange Range, typename T = std::ranges::range_value_t<Range>>
  TopK<T, I> topk(const Range& keys, uint64_t k, const TopKOptions& options = {}) const {
    Result result = run(topk_request<I>(keys, k, options));
    return {Array<T>(std::move(result.keys.at(0))), Array<I>(std::move(result.indices)),
            std::move(result.row_offsets)};
  }

  // With a count, the groups are the integers below it, empty ones too. Other keys follow the last group.
  template <Index I = uint32_t, KeyRange Range, typename T = std::ranges::range_value_t<Range>>
  Groups<T, I> group(const Range& keys, std::optional<uint64_t> count = {}) const {
    Result result = run(
        {.keys = {Keys::of(keys)}, .returns_keys = true, .index_type = kIndexType<I>, .groups = {1, count}});
    return {Array<T>(std::move(result.keys.at(0))), std::move(result.group_offsets),
            Array<I>(std::move(result.indices))};
  }

  // Ranks count from 1, and are in the order of the keys.
  template <Ties kTies = Ties::kAverage>
  auto rank(const KeyRange auto& keys, const SortOptions& options = {}) const {
    Request request = argsort_request<int64_t>(keys, options);
    request.ties = kTies;
    return Array<std::conditional_t<kTies == Ties::kAverage, double, int64_t>>(run(request).indices);
  }

  // These three write into memory of the caller's.

  template <KeyRange Range>
  void sort_into(const Range& keys, std::span<std::ranges::range_value_t<Range>> sorted,
                 const SortOptions& options = {}) const {
    run(sort_request(keys, options), {.keys = {destination(sorted)}});
  }

  template <IndexRange Indices>
  void argsort_into(const KeyRange auto& keys, Indices&& indices, const SortOptions& options = {}) const {
    run(argsort_request<std::ranges::range_value_t<Indices>>(keys, options),
        {.indices = destination(indices)});
  }

  // Returns the result's row offsets, if the rows are ragged.
  template <KeyRange Range, IndexRange Indices>
  Array<uint64_t> topk_into(const Range& keys, uint64_t k, std::span<std::ranges::range_value_t<Range>> best,
                            Indices&& indices, const TopKOptions& options = {}) const {
    return run(topk_request<std::ranges::range_value_t<Indices>>(keys, k, options),
               {.keys = {destination(best)}, .indices = destination(indices)})
        .row_offsets;
  }

  // Zeroed memory that a server on this machine reads and writes directly, so that calls copy nothing.
  template <typename T>
  ResidentArray<T> shared_array(size_t count) const {
    static_assert(std::is_trivially_copyable_v<T>);
    return shared_bytes(checked_multiply(count, sizeof(T))).as<T>();
  }

  // A constant copy that is sent once, however many calls use it. It is sent again to a server that lacks it.
  template <std::ranges::contiguous_range Range, typename T = std::ranges::range_value_t<Range>>
  ResidentArray<const T> upload(const Range& elements) const {
    return upload_bytes(Values::of(elements).bytes).template as<const T>();
  }

  std::vector<std::string> addresses() const;
  // Describes any one of the servers.
  ServerInfo server_info() const;

 private:
  struct State;

  Client(std::shared_ptr<State> state, CallOptions options);

  template <Index I>
  static constexpr IndexType kIndexType = sizeof(I) == 4 ? IndexType::kU32 : IndexType::kI64;

  static Request sort_request(const KeyRange auto& keys, const auto& options) {
    return {.keys = {Keys::of(keys, options.direction, options.nans)},
            .rows = options.rows,
            .returns_keys = true,
            .lengths = options.lengths};
  }

  template <Index I>
  static Request argsort_request(const KeyRange auto& keys, const auto& options) {
    Request request = sort_request(keys, options);
    request.returns_keys = false;
    request.index_type = kIndexType<I>;
    return request;
  }

  template <Index I>
  static Request topk_request(const KeyRange auto& keys, uint64_t k, const TopKOptions& options) {
    Request request = sort_request(keys, options);
    request.k = k;
    request.start = options.start;
    request.sorted = options.sorted;
    request.where = options.where;
    request.index_type = kIndexType<I>;
    return request;
  }

  // An empty range may have no address, which would read as no destination.
  static std::span<std::byte> destination(auto& range) {
    static std::byte nowhere{};
    return std::ranges::empty(range) ? std::span(&nowhere, 0) : std::as_writable_bytes(std::span(range));
  }

  ResidentArray<std::byte> shared_bytes(uint64_t size) const;
  ResidentArray<const std::byte> upload_bytes(std::span<const std::byte> bytes) const;

  std::shared_ptr<State> state_;
  CallOptions call_options_;
};

}  // namespace sortwire
