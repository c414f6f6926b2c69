// One job as the protocol carries it: each array travels with the call, or else is named as a range of a
// buffer.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "client/cpp/connection.h"
#include "client/cpp/request.h"
#include "kernels/core/job.h"
#include "wire/chunks.h"

namespace sortwire::client {

template <typename Byte>
struct CallArray {
  JobArray array;
  std::span<Byte> bytes;
  std::optional<v1::BufferRange> range = {};

  // Groups often fill little of their room, so a buffer for them would be mostly waste.
  bool suits_buffer() const { return !range && !array.may_shrink; }
};

class Call {
 public:
  // The job must outlive this. Its results are written in place.
  explicit Call(const HostJob& job);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  size_t column_count() const { return shape_.column_count(); }
  uint64_t travelling_bytes() const;
  uint64_t bytes_for_buffer() const;
  bool fits_unary() const;

  Report send_unary(const Connection& connection, const CallContext& context,
                    std::chrono::microseconds busy_time);
  Report send_stream(const Connection& connection, const CallContext& context);
  // Gives the job its ResultSizes, once all the outputs have come.
  void note_sizes() const;

  std::vector<CallArray<const std::byte>> inputs;
  // Those of text and of groups are cut to their true size when the result comes.
  std::vector<CallArray<std::byte>> outputs;

 private:
  template <typename Message, typename Put>
  void encode(Message& message, const Put& put) const;
  template <typename Message, typename Response>
  Report send_unary(Connection::Method<Message, Response> method, const Connection& connection,
                    const CallContext& context, std::chrono::microseconds busy_time);
  void accept_header(v1::Result& result);

  const HostJob& job_;
  const JobShape& shape_;
  // The job has these already, so the server's are not looked at.
  Array<uint64_t> returned_offsets_;
};

}  // namespace sortwire::client
