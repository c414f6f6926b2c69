#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "server/rpc/call.h"
#include "sortwire/v1/service.pb.h"

namespace sortwire::server {

// OpenBuffer. Making and releasing a large buffer take too long for gRPC's threads, so each lease has its own.
class LeaseCall final : public grpc::ServerBidiReactor<v1::OpenBufferRequest, v1::OpenBufferResponse> {
 public:
  explicit LeaseCall(Resources& resources) : resources_(resources) { StartRead(&incoming_); }

  void OnReadDone(bool has_message) override;
  void OnWriteDone(bool was_sent) override;
  void OnDone() override { delete this; }

 private:
  void open();
  void hold(BufferKind kind, uint64_t size, Admission::Reservation reservation);
  bool exchange(const v1::OpenBufferResponse& message, Buffer& buffer);

  Resources& resources_;
  v1::OpenBufferRequest incoming_;
  v1::OpenBufferResponse outgoing_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool is_open_ = false;
  bool is_reading_ = true;
  bool is_writing_ = false;
  bool has_message_ = false;
  std::jthread thread_;
};

}  // namespace sortwire::server
