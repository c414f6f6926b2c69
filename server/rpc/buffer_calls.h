// WriteBuffer and ReadBuffer. Each has one step under way at a time, and so needs no lock.
#pragma once

#include "server/rpc/call.h"

namespace sortwire::server {

class WriteBufferCall final : public Call {
 public:
  static constexpr int kThreads = 2;
  using Call::Call;

  grpc::ServerAsyncReader<grpc::ByteBuffer, grpc::ByteBuffer> stream{&context_};

 private:
  void start() override { read_next(); }
  void read_next();
  void on_read(bool has_message);

  grpc::ByteBuffer incoming_;
};

class ReadBufferCall final : public Call {
 public:
  static constexpr int kThreads = 2;
  using Call::Call;

  grpc::ByteBuffer request;
  grpc::ServerAsyncWriter<grpc::ByteBuffer> stream{&context_};

 private:
  void start() override;
  void write_next(bool is_connected);
  void finish(const std::exception_ptr& error);

  BufferRange unsent_;
};

}  // namespace sortwire::server
