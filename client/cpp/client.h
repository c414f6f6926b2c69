#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "client/cpp/request.h"

namespace sortwire {

// kAuto makes one plain call if the request and its result each fit a message, and else streams.
enum class Transport : uint8_t { kAuto, kUnary, kStream };

struct ClientOptions {
  // For a server that is busy or out of reach. The wait starts at 50 ms and doubles.
  int max_attempts = 6;
  // For a whole call, its retries included.
  std::optional<std::chrono::milliseconds> timeout = {};
  Transport transport = Transport::kAuto;
};

struct SortOptions {
  Rows rows = {};
  Direction direction = Direction::kAscending;
  NanOrder nans = NanOrder::kLast;
};

struct TopKOptions {
  Rows rows = {};
  Direction direction = Direction::kDescending;
  NanOrder nans = NanOrder::kLast;
};

template <typename T>
concept Index = std::same_as<T, uint32_t> || std::same_as<T, int64_t>;

template <Key T, Index I>
struct TopK {
  Array<T> keys;
  Array<I> indices;
  // Empty unless the rows are ragged.
  Array<uint64_t> row_offsets;
};

struct DeviceInfo {
  std::string name;
  std::string description;
  uint64_t memory_bytes = 0;
  uint64_t memory_in_use_bytes = 0;
  uint64_t allocations = 0;
};

struct ServerInfo {
  std::string version;
  std::vector<DeviceInfo> devices;
  uint64_t host_memory_bytes = 0;
  uint64_t host_memory_in_use_bytes = 0;
  uint64_t max_job_bytes = 0;
};

// A connection to a server, which any number of threads may share. Failures are the exceptions of
// kernels/core/error.h.
class Client {
 public:
  // HOST:PORT or unix:PATH. It connects on first use.
  explicit Client(const std::string& address, ClientOptions options = {});
  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  ~Client();

  Result run(const Request& request) const;

  template <KeyRange Range, typename T = std::ranges::range_value_t<Range>>
  Array<T> sort(const Range& keys, const SortOptions& options = {}) const {
    Request request = request_for(keys, options);
    request.returns_keys = true;
    return Array<T>(std::move(run(request).keys.at(0)));
  }

  template <Index I = uint32_t, KeyRange Range>
  Array<I> argsort(const Range& keys, const SortOptions& options = {}) const {
    Request request = request_for(keys, options);
    request.index_type = kIndexType<I>;
    return Array<I>(run(request).indices);
  }

  template <Index I = uint32_t, KeyRange Range, typename T = std::ranges::range_value_t<Range>>
  TopK<T, I> topk(const Range& keys, uint64_t k, const TopKOptions& options = {}) const {
    Request request = request_for(keys, options);
    request.k = k;
    request.returns_keys = true;
    request.index_type = kIndexType<I>;
    Result result = run(request);
    return {Array<T>(std::move(result.keys.at(0))), Array<I>(std::move(result.indices)),
            std::move(result.row_offsets)};
  }

  ServerInfo server_info() const;

 private:
  class Connection;

  template <Index I>
  static constexpr IndexType kIndexType = sizeof(I) == 4 ? IndexType::kU32 : IndexType::kI64;

  static Request request_for(const KeyRange auto& keys, const auto& options) {
    return {.keys = {Keys::of(keys, options.direction, options.nans)}, .rows = options.rows};
  }

  std::unique_ptr<Connection> connection_;
};

}  // namespace sortwire
