#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>

#include "server/rpc/call.h"
#include "sortwire/v1/buffers.pb.h"

namespace sortwire::server {

// OpenBuffer. It takes one request at a time. Making and releasing a large buffer take too long for the event
// loop, so each such step gets a thread.
class LeaseCall final : public Handler {
 public:
  using Handler::Handler;
  void start() override;

 private:
  void read_next();
  void accept(const grpc::ByteBuffer& received);
  void on_own_thread(std::function<void()> step);
  void end(const std::exception_ptr& error);

  v1::OpenBufferResponse open(const v1::BufferSpec& spec);
  v1::OpenBufferResponse change(const v1::OpenBufferRequest& request, const wire::Payload& data);
  v1::OpenBufferResponse remove(const std::string& id);

  void answer(const v1::OpenBufferResponse& response);
  void write_first();

  bool has_begun_ = false;
  std::map<std::string, std::shared_ptr<BufferTable::Entry>> entries_;
  std::mutex mutex_;
  // The first is being written.
  std::deque<v1::OpenBufferResponse> answers_;
};

}  // namespace sortwire::server
