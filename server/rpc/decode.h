// Turns each of the three requests into one checked job.
#pragma once

#include <cstddef>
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

// Where a call's arrays can be.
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
DecodedRequest decode(const v1::SortRequest& request, Sources sources);
DecodedRequest decode(const v1::ArgsortRequest& request, Sources sources);
DecodedRequest decode(const v1::TopKRequest& request, Sources sources);

}  // namespace sortwire::server
