// Turns results into messages.
#pragma once

#include "server/jobs/admitted_job.h"
#include "server/rpc/decode.h"
#include "sortwire/v1/service.pb.h"
#include "wire/chunks.h"

namespace sortwire::server {

// Throws TooLarge unless the arrays that have no destination fit one reply. For text, the job must have run.
void check_reply_size(const AdmittedJob& job);

// Each array takes the form that the request's had.
void encode_result(const AdmittedJob& job, const DecodedRequest& request, v1::Result& result);

// Writes the arrays' sizes to `header`, and queues their data in `chunks`.
void encode_streamed_result(const AdmittedJob& job, v1::Result& header, wire::ChunkWriter& chunks);

void encode_report(const Report& report, v1::Report& message);

}  // namespace sortwire::server
