#pragma once

#include <condition_variable>
#include <mutex>

#include "server/rpc/call.h"
#include "sortwire/v1/buffers.pb.h"

namespace sortwire::server {

// OpenBuffer. Making and releasing a large buffer take too long for the event loop, so each lease has its own
// thread.
class LeaseCall final : public Handler {
 public:
  using Handler::Handler;
  void start() override;

 private:
  enum class Heard : uint8_t { kNothing, kHeartbeat, kSomethingElse, kEnd };

  void open(const v1::OpenBufferRequest& request);
  void hold(BufferKind kind, uint64_t size, Admission::Reservation reservation);
  bool exchange(const v1::OpenBufferResponse& message, Buffer& buffer);
  void write(const v1::OpenBufferResponse& message);

  std::mutex mutex_;
  std::condition_variable_any has_heard_;
  Heard heard_ = Heard::kNothing;
  // Whether a write is under way, and another is owed after it.
  bool is_writing_ = false;
  bool owes_heartbeat_ = false;
};

}  // namespace sortwire::server
