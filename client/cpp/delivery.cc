#include "client/cpp/delivery.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "client/cpp/call.h"

namespace sortwire::client {
namespace {

// Bytes that travel with a call, both ways, from which each transport repays setting it up.
constexpr uint64_t kSharedFrom = 128 * kKiB;
constexpr uint64_t kStreamFrom = kMiB;
constexpr uint64_t kRemoteFrom = 8 * kMiB;

enum class Buffers : uint8_t { kNone, kResidents, kAny };

// Whether the server is known to write nothing more for a call that ended with this.
bool is_refusal(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const wire::Busy& busy) {
    return !busy.was_cut_off;
  } catch (const std::exception&) {
    constexpr std::array kRefusals = {grpc::INVALID_ARGUMENT, grpc::RESOURCE_EXHAUSTED, grpc::NOT_FOUND,
                                      grpc::OUT_OF_RANGE, grpc::UNAUTHENTICATED};
    return std::ranges::count(kRefusals, wire::Ending::of(error).status.error_code()) != 0;
  }
}

class Attempt {
 public:
  Attempt(const HostJob& job, const ClientOptions& options, Endpoint& endpoint, const Route& route)
      : call_(job),
        transport_(options.transport),
        busy_time_(options.busy_poll),
        endpoint_(endpoint),
        route_(route) {}

  Report run(const ResidentTable& residents, Buffers buffers) {
    if (buffers != Buffers::kNone) {
      name_residents(call_.inputs, residents);
      name_residents(call_.outputs, residents);
    }
    const std::optional<v1::BufferKind> kind = buffers == Buffers::kAny ? choose_buffer() : std::nullopt;
    Report report = kind ? send_through_buffer(*kind) : send(names_shared_memory());
    call_.note_sizes();
    for (const auto& resident : named_)
      report.transports.insert(resident->shared_buffer() == nullptr ? Transport::kRemote
                                                                    : Transport::kShared);
    report.servers = {endpoint_.address()};
    return report;
  }

  bool has_tried_a_buffer() const { return has_tried_a_buffer_; }
  bool has_sent_the_job() const { return has_sent_the_job_; }

  // Whether it used a buffer that only one replica can have.
  bool has_used_a_lease() const { return has_borrowed_ || names_shared_memory(); }

  // Returns whether a server has gained any.
  bool restore_residents() {
    bool has_restored = false;
    for (const auto& resident : named_) {
      route_.replace_failed();
      has_restored |= resident->restore(endpoint_, route_);
    }
    return has_restored;
  }

 private:
  static Transport transport_of(const Buffer& buffer) {
    return buffer.is_shared() ? Transport::kShared : Transport::kRemote;
  }

  bool names_shared_memory() const {
    return std::ranges::any_of(named_,
                               [](const auto& resident) { return resident->shared_buffer() != nullptr; });
  }

  void name_residents(auto& arrays, const ResidentTable& table) {
    for (auto& [array, bytes, range] : arrays) {
      const std::shared_ptr<Resident> resident = table.find(bytes).resident;
      if (!resident) continue;
      has_tried_a_buffer_ = true;
      const std::string id = resident->id_on(endpoint_);
      if (id.empty()) continue;
      range = range_of(id, bytes.data() - resident->bytes().data(), bytes.size());
      named_.insert(resident);
      if constexpr (std::same_as<decltype(bytes), std::span<std::byte>>) {
        if (Buffer* buffer = resident->shared_buffer()) shared_destinations_.emplace_back(buffer, bytes);
      }
    }
  }

  std::optional<v1::BufferKind> choose_buffer() {
    const uint64_t bytes = call_.bytes_for_buffer();
    if (bytes == 0) return std::nullopt;
    if (transport_ == Transport::kRemote) return v1::BUFFER_KIND_REMOTE;
    if (transport_ == Transport::kShared) {
      if (endpoint_.shares_memory(route_.context())) return v1::BUFFER_KIND_SHARED;
      throw InvalidArgument(
          "the server at ", endpoint_.address(),
          " offers no shared memory here; it must be on this machine, and have a --shared-socket");
    }
    if (transport_ != Transport::kAuto || bytes < kSharedFrom || !endpoint_.finds_buffers())
      return std::nullopt;
    if (endpoint_.shares_memory(route_.context())) return v1::BUFFER_KIND_SHARED;
    return bytes >= kRemoteFrom && route_.width() > 1 ? std::optional(v1::BUFFER_KIND_REMOTE) : std::nullopt;
  }

  // After a failure the buffer is closed and not kept, since the job may still be writing to it.
  Report send_through_buffer(v1::BufferKind kind) {
    endpoint_.check_column_count(call_.column_count(), route_.context());
    uint64_t size = 0;
    const auto lay_out = [&]<typename Byte>(const std::vector<CallArray<Byte>>& arrays) {
      std::vector<ArraySlice<Byte>> slices;
      for (const CallArray<Byte>& array : arrays) {
        if (!array.suits_buffer()) continue;
        slices.push_back({array.bytes, size});
        size += round_up(array.bytes.size(), 256);
      }
      return slices;
    };
    const auto inputs = lay_out(call_.inputs);
    auto outputs = lay_out(call_.outputs);
    has_tried_a_buffer_ = has_borrowed_ = true;
    std::unique_ptr<Buffer> buffer = endpoint_.borrow_buffer(size, kind, route_);
    const auto name = [&](auto& arrays, const auto& slices) {
      auto slice = slices.begin();
      for (auto& array : arrays) {
        if (array.suits_buffer()) array.range = buffer->range(slice++->offset, array.bytes.size());
      }
    };
    name(call_.inputs, inputs);
    name(call_.outputs, outputs);

    buffer->write(inputs, route_);
    Report report = send(buffer->is_shared());
    for (auto slice = outputs.begin(); const auto& output : call_.outputs) {
      if (slice != outputs.end() && output.range &&
          output.range->buffer_id() == buffer->range(0, 0).buffer_id())
        (slice++)->bytes = output.bytes;
    }
    buffer->read(outputs, route_);
    report.transports = {transport_of(*buffer)};
    endpoint_.idle_buffers().keep(std::move(buffer));
    return report;
  }

  // Only a server's own answer shows that its job has ended.
  Report send(bool shares_memory) {
    has_sent_the_job_ = true;
    Report report;
    try {
      report = exchange(shares_memory);
    } catch (...) {
      if (!is_refusal(std::current_exception())) {
        for (const auto& [buffer, bytes] : shared_destinations_) buffer->withdraw(bytes);
      }
      throw;
    }
    for (const auto& [buffer, bytes] : shared_destinations_) {
      if (buffer->is_withdrawn())
        throw NotFound("another call has taken the destination out of shared memory");
    }
    return report;
  }

  Report exchange(bool shares_memory) {
    const uint64_t bytes = call_.travelling_bytes();
    const bool is_small = bytes < kStreamFrom && call_.fits_unary();
    std::optional<Route> express;
    const Connection& connection =
        bytes < kSharedFrom ? express.emplace(endpoint_.express(), 1, route_.context())[0] : route_[0];
    Report report = transport_ == Transport::kUnary || (transport_ != Transport::kStream && is_small)
                        ? call_.send_unary(connection, route_.context(),
                                           shares_memory ? busy_time_ : std::chrono::microseconds(0))
                        : call_.send_stream(connection, route_.context());
    if (bytes == 0 && !named_.empty()) report.transports.clear();
    return report;
  }

  Call call_;
  const Transport transport_;
  const std::chrono::microseconds busy_time_;
  Endpoint& endpoint_;
  const Route& route_;
  std::set<std::shared_ptr<Resident>> named_;
  // The buffers are among those named.
  std::vector<std::pair<Buffer*, std::span<std::byte>>> shared_destinations_;
  bool has_tried_a_buffer_ = false;
  bool has_borrowed_ = false;
  bool has_sent_the_job_ = false;
};

// Decides what follows a failed attempt. Each function returns whether another is worth making.
class Fallback {
 public:
  Fallback(Transport transport, Endpoint& endpoint)
      : may_do_without_(transport != Transport::kRemote && transport != Transport::kShared),
        endpoint_(endpoint) {}

  Buffers buffers() const { return buffers_; }

  bool after_not_found(Attempt& attempt) {
    if (!attempt.has_tried_a_buffer()) return false;
    if (restore(attempt) || !attempt.has_used_a_lease()) return true;
    // A lease may have ended since its last heartbeat. If new buffers are missed too, there is a proxy.
    if (has_renewed_ && !may_do_without_) return false;
    endpoint_.start_afresh();
    if (!std::exchange(has_renewed_, true)) return true;
    endpoint_.note_buffer_missed();
    buffers_ = std::min(buffers_, Buffers::kResidents);
    return true;
  }

  bool after_too_large(const Attempt& attempt) {
    buffers_ = buffers_ == Buffers::kAny ? Buffers::kResidents : Buffers::kNone;
    return attempt.has_tried_a_buffer() && may_do_without_;
  }

  // This client's idle buffers may be what fills the server. And buffers have only a share of its memory.
  bool after_unavailable(const Attempt& attempt) {
    if (!std::exchange(has_made_room_, true) && endpoint_.idle_buffers().close_all()) return true;
    return !attempt.has_sent_the_job() && after_too_large(attempt);
  }

 private:
  // Each retry may reach yet another replica. If uploading does not help, the data travels with the call.
  bool restore(Attempt& attempt) {
    bool has_restored = false;
    try {
      has_restored = attempt.restore_residents();
    } catch (const TooLarge&) {
      misses_left_ = 0;
    } catch (const Unimplemented&) {
      misses_left_ = 0;
    } catch (const Unavailable&) {
      has_restored = false;
    }
    misses_left_ -= has_restored ? 1 : kMostMisses / kMostIdleMisses;
    if (misses_left_ <= 0) buffers_ = Buffers::kNone;
    return has_restored;
  }

  static constexpr int kMostMisses = 64;
  static constexpr int kMostIdleMisses = 8;

  int misses_left_ = kMostMisses;
  const bool may_do_without_;
  Endpoint& endpoint_;
  Buffers buffers_ = Buffers::kAny;
  bool has_renewed_ = false;
  bool has_made_room_ = false;
};

}  // namespace

Report deliver(const HostJob& job, const ClientOptions& options, const ResidentTable& residents,
               Endpoint& endpoint, const Route& route) {
  for (Fallback fallback(options.transport, endpoint);;) {
    route.replace_failed();
    Attempt attempt(job, options, endpoint, route);
    try {
      return attempt.run(residents, fallback.buffers());
    } catch (const NotFound&) {
      if (!fallback.after_not_found(attempt)) throw;
    } catch (const TooLarge&) {
      if (!fallback.after_too_large(attempt)) throw;
    } catch (const Unavailable&) {
      if (!fallback.after_unavailable(attempt)) throw;
    }
  }
}

}  // namespace sortwire::client
