// Turns each of the three requests into one checked job.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/job.h"
#include "server/jobs/admitted_job.h"
#include "server/memory/buffer_table.h"
#include "sortwire/v1/service.pb.h"

namespace sortwire::server {

// Whether arrays hold their data, or the sizes of data that follows in chunks.
enum class Delivery : uint8_t { kInline, kStreamed };

// Where a call's arrays can be, and how many.
struct Sources {
  Delivery delivery;
  const BufferTable& buffers;
  uint64_t max_columns;
};

// What an Array message holds. It views the message.
struct InputArray {
  uint64_t size = 0;
  // Empty unless it is inline.
  std::span<const std::byte> data;
  std::optional<KeyType> list_type;
};

struct JoinedText {
  std::string bytes;
  std::vector<uint64_t> offsets = {0};
};

struct DecodedRequest {
  JobShape shape;
  std::map<ArrayId, InputArray> inputs;
  JobBuffers buffers;
  // What the inputs view in place of a list of strings.
  std::list<JoinedText> joined = {};

  bool has_list() const;
};

// Checks everything but the contents of the offsets.
DecodedRequest decode(const v1::SortRequest& request, Sources sources);
DecodedRequest decode(const v1::ArgsortRequest& request, Sources sources);
DecodedRequest decode(const v1::TopKRequest& request, Sources sources);

}  // namespace sortwire::server
