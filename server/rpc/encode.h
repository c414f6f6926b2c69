// Turns results into messages.
#pragma once

#include <map>

#include "server/jobs/admitted_job.h"
#include "server/rpc/decode.h"
#include "sortwire/v1/service.pb.h"
#include "wire/chunks.h"

namespace sortwire::server {

// The bytes of each value column that is a list of strings, by its number.
using ValueTexts = std::map<uint32_t, Bytes>;

// Throws TooLarge if the arrays whose sizes are known before the job has run do not fit one reply.
void check_reply_size(const AdmittedJob& job, const DecodedRequest& request);

// The reply to a call that is not a stream. Each array takes the form that the request's had. Throws TooLarge
// if it does not fit one message.
grpc::ByteBuffer encode_reply(const AdmittedJob& job, const DecodedRequest& request, const ValueTexts& texts,
                              const Report& report);

void encode_streamed_result(const AdmittedJob& job, v1::Result& header, wire::ChunkWriter& chunks);

void encode_report(const Report& report, v1::Report& message);

}  // namespace sortwire::server
