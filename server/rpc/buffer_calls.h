// WriteBuffer and ReadBuffer. Each has one step under way at a time, and so needs no lock.
#pragma once

#include <memory>

#include "server/rpc/call.h"

namespace sortwire::server {

// Returns the range that it wrote.
BufferRange write_buffer(const BufferTable& buffers, const v1::WriteBufferRequest& message,
                         const wire::Payload& data);

class WriteBufferCall final : public Handler {
 public:
  using Handler::Handler;
  void start() override;

 private:
  void accept(const grpc::ByteBuffer& received);

  // It covers the message that is on its way.
  std::shared_ptr<Admission::Reservation> reservation_;
};

class ReadBufferCall final : public Handler {
 public:
  using Handler::Handler;
  void start() override;

 private:
  void write_next();
  void finish(const std::exception_ptr& error);

  BufferRange unsent_;
};

}  // namespace sortwire::server
