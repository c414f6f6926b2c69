// WriteBuffer and ReadBuffer. Each has one step under way at a time, and so needs no lock.
#pragma once

#include "server/rpc/call.h"

namespace sortwire::server {

class WriteBufferCall final : public grpc::ServerReadReactor<grpc::ByteBuffer> {
 public:
  WriteBufferCall(const BufferTable& buffers, grpc::ByteBuffer& response);

  void OnReadDone(bool has_message) override;
  void OnDone() override { delete this; }

 private:
  const BufferTable& buffers_;
  grpc::ByteBuffer incoming_;
};

class ReadBufferCall final : public grpc::ServerWriteReactor<grpc::ByteBuffer> {
 public:
  ReadBufferCall(const BufferTable& buffers, grpc::ByteBuffer request);

  void OnWriteDone(bool was_sent) override;
  void OnDone() override { delete this; }

 private:
  void write_next();
  void finish(const std::exception_ptr& error);

  BufferRange unsent_;
  grpc::ByteBuffer outgoing_;
};

}  // namespace sortwire::server
