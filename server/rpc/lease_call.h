#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "server/rpc/call.h"
#include "sortwire/v1/service.grpc.pb.h"

namespace sortwire::server {

// OpenBuffer. Making and releasing a large buffer take too long for the event loop, so each lease has its
// own.
class LeaseCall final : public Call {
 public:
  static constexpr int kThreads = 0;
  using Call::Call;

  grpc::ServerAsyncReaderWriter<v1::OpenBufferResponse, v1::OpenBufferRequest> stream{&context_};

 private:
  void start() override;
  void open();
  void hold(BufferKind kind, uint64_t size, Admission::Reservation reservation);
  bool exchange(const v1::OpenBufferResponse& message, Buffer& buffer);
  void write(const v1::OpenBufferResponse& message);
  void finish(const std::exception_ptr& error);

  v1::OpenBufferRequest incoming_;
  std::mutex mutex_;
  std::condition_variable_any heard_;
  // Whether the last read brought a message. Absent while it is under way.
  std::optional<bool> has_message_;
  // Whether a write is under way, and another is owed after it.
  bool is_writing_ = false;
  bool owes_heartbeat_ = false;
};

}  // namespace sortwire::server
