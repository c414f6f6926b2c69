// Turns each kind of request into one checked job.
#pragma once

#include <cstdint>
#include <map>

#include "kernels/core/job.h"
#include "server/jobs/admitted_job.h"
#include "server/memory/buffer_table.h"
#include "server/rpc/inline_array.h"
#include "sortwire/v1/service.pb.h"

namespace sortwire::server {

// Whether arrays hold their data, or the sizes of data that follows in chunks.
enum class Delivery : uint8_t { kInline, kStreamed };

struct Sources {
  Delivery delivery;
  const BufferTable& buffers;
  const wire::Payload& payload;
};

struct DecodedRequest {
  JobShape shape;
  // The offsets of a list of strings have no entry.
  std::map<ArrayId, InlineArray> inputs;
  JobBuffers buffers;

  bool has_list() const;
  bool has_list_of(KeyType type) const;
};

// Checks everything but the contents of the offsets.
template <typename Request>
DecodedRequest decode(const Request& request, Sources sources);

}  // namespace sortwire::server
