#include "server/rpc/job_call.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "server/jobs/execution.h"

namespace sortwire::server {
namespace {

// Lengths are signed, and the other counts are not. Either kind may come as a list of the other.
void check_signs(const HostArray& array, std::optional<KeyType> list_type) {
  if (list_type != (array == kLengths ? KeyType::kU64 : KeyType::kI64)) return;
  const std::span counts(reinterpret_cast<const int64_t*>(array.memory.data()), array.count);
  const auto found = std::ranges::find_if(counts, [](int64_t count) { return count < 0; });
  if (found == counts.end()) return;
  const std::string name = concat(array.name(), "[", found - counts.begin(), "] is ");
  if (array == kLengths)
    throw InvalidArgument(name, static_cast<uint64_t>(*found), "; expected less than 2^63");
  throw InvalidArgument(name, *found, "; expected 0 or more");
}

}  // namespace

void JobHandler::admit(DecodedRequest& request, uint64_t call_bytes) {
  // Planning many rows takes a while.
  if (array_bytes(request.shape, [](const JobArray& array) { return array.holds_counts(); }) > 64 * kKiB)
    call_->set_load(Load::kLongSteps);
  const auto job = std::make_shared<PendingJob>(request.shape, std::exchange(request.buffers, {}), call_bytes,
                                                resources_.admission.limits().job_memory, resources_.pool);
  const auto needs_another_call = [](const auto& entry) {
    return entry.first.is_result && entry.second.buffer->kind() == BufferKind::kRemote;
  };
  if (resources_.state.is(ServerState::Flag::kLeaving) &&
      std::ranges::any_of(job->buffers, needs_another_call))
    throw Unavailable("the server is shutting down");
  reserve(job->need, [this, job](std::shared_ptr<Admission::Reservation> reservation) {
    begin(std::make_shared<AdmittedJob>(std::move(*job), std::move(reservation), resources_.pool));
  });
}

void UnaryJobCall::run(DecodedRequest request, wire::Payload& payload) {
  request_ = std::move(request);
  payload_ = std::make_unique<wire::Payload>(std::move(payload));
  uint64_t text_bytes = 0;
  for (const auto& [id, input] : request_.inputs)
    text_bytes += id.kind == ArrayKind::kValues && input.has_strings() ? input.bytes() : 0;
  // They are in the request or the reply as well.
  admit(request_, 2 * text_bytes);
}

void UnaryJobCall::fill(const HostArray& array, const wire::Payload& payload) {
  std::byte* const memory = array.memory.data();
  const auto input = request_.inputs.find(array);
  if (input == request_.inputs.end()) {
    request_.inputs.at({ArrayKind::kKeys, array.column})
        .write_offsets(payload, reinterpret_cast<uint64_t*>(memory));
  } else if (array.kind == ArrayKind::kValues && input->second.has_strings()) {
    input->second.write_substrings(payload, reinterpret_cast<Substring*>(memory));
    input->second.copy_to(payload, (texts_[array.column] = Bytes(input->second.bytes())).data());
  } else {
    input->second.copy_to(payload, memory);
    if (array.holds_counts()) check_signs(array, input->second.list_type());
  }
}

void UnaryJobCall::begin(std::shared_ptr<AdmittedJob> job) {
  for (const auto payload = std::move(payload_); const HostArray& array : job->inputs())
    fill(array, *payload);
  const Plan& plan = job->plan();
  check_reply_size(*job, request_);
  job_ = std::move(job);
  const auto on_done = [this, self = shared_from_this(), starter = std::this_thread::get_id()](
                           const Report& report, const std::exception_ptr& error) {
    // The load is dropped before the reply, or this caller's next call would count as a second one. A job
    // that ended on the spot keeps it, since that is how a queue of such jobs shows.
    if (std::this_thread::get_id() != starter) call_->set_load(Load::kNone);
    end(report, error);
  };
  std::make_shared<Execution>(resources_.pool, plan, call_->stop_token(), Execution::Listener{on_done})
      ->submit();
}

void UnaryJobCall::end(Report report, std::exception_ptr error) {
  report.queue_time += time_waited_;
  grpc::ByteBuffer reply;
  if (!error) {
    error = error_of([&] {
      job_->trim_results();
      reply = encode_reply(*job_, request_, texts_, report);
    });
  }
  // This comes before the client hears, so that its next job finds the memory free.
  texts_.clear();
  job_.reset();
  error ? call_->finish(error) : call_->reply(reply);
  resources_.metrics.job_ran(report);
}

}  // namespace sortwire::server
