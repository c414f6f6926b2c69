#include "client/cpp/lease.h"

#include <google/protobuf/util/time_util.h>

#include "kernels/core/sizes.h"
#include "wire/status.h"

namespace sortwire::client {

// A server that has not answered for this long is not waited for.
constexpr std::chrono::seconds kPatience(2);

Lease::Lease(std::shared_ptr<const Connection> connection)
    : connection_(std::move(connection)), holder_(std::async(std::launch::async, [this] { hold(); })) {}

Lease::~Lease() {
  std::unique_lock lock(mutex_);
  is_wanted_ = false;
  const bool is_held_up = !tasks_.empty();
  lock.unlock();
  changed_.notify_all();
  if (is_held_up || holder_.wait_for(kPatience) == std::future_status::timeout) grpc_context_.TryCancel();
}

std::shared_ptr<Lease::Task> Lease::enqueue(v1::OpenBufferRequest request) {
  changed_.notify_all();
  return tasks_.emplace_back(std::make_shared<Task>(Task{std::move(request)}));
}

std::shared_ptr<Lease::Task> Lease::enqueue_removal(const std::string& id) {
  v1::OpenBufferRequest request;
  request.set_remove(id);
  return enqueue(request);
}

std::optional<v1::OpenBufferResponse> Lease::ask(v1::OpenBufferRequest request, const CallContext& context) {
  const uint64_t size = request.add().size_bytes();
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Task> task = enqueue(std::move(request));
  // It waits as long as pings would, and for the time that a slow server takes to zero and pin the memory.
  const auto stall =
      std::chrono::system_clock::now() + std::chrono::seconds(50 + std::min(size, 1024 * kGiB) / (64 * kMiB));
  const std::optional<v1::OpenBufferResponse>& answer = task->answer;
  if (!changed_.wait_until(lock, context.stop, std::min(context.deadline, stall),
                           [&] { return answer || end_; })) {
    task->is_abandoned = true;
    if (context.stop.stop_requested()) throw Cancelled("the call was cancelled");
    if (context.deadline < stall)
      throw DeadlineExceeded("the deadline passed while the server was preparing a buffer");
    has_stalled_ = true;
  }
  if (!answer && has_served_) return std::nullopt;
  if (!answer && !end_) throw Unavailable("the server did not open a buffer in time");
  if (answer && !answer->has_refusal()) return answer;
  const wire::Ending refusal = answer ? wire::Ending{{static_cast<grpc::StatusCode>(answer->refusal().code()),
                                                      answer->refusal().message()}}
                                      : *end_;
  refusal.throw_unless_ok();
  throw Error("the server ended the call without opening a buffer");
}

void Lease::remove(const std::string& id) {
  std::unique_lock lock(mutex_);
  if (end_) return;
  const std::shared_ptr<Task> task = enqueue_removal(id);
  changed_.wait_until(lock, tasks_.front()->since + kPatience, [&] { return task->answer || end_; });
}

bool Lease::is_open() const {
  const std::lock_guard lock(mutex_);
  return !end_;
}

bool Lease::takes_buffers() const {
  const std::lock_guard lock(mutex_);
  return !end_ && !has_stalled_;
}

void Lease::hold() {
  connection_->channels().add_headers(grpc_context_, connection_->channels().metadata());
  const auto stream = connection_->stub().OpenBuffer(&grpc_context_);
  v1::OpenBufferResponse answer;
  while (const std::shared_ptr<Task> task = await_task()) {
    if (!stream->Write(task->request) || !stream->Read(&answer)) break;
    note_answer(answer);
  }
  stream->WritesDone();
  wire::Ending ending = connection_->ending_of(stream->Finish(), grpc_context_);
  const std::lock_guard lock(mutex_);
  end_ = std::move(ending);
  changed_.notify_all();
}

std::shared_ptr<Lease::Task> Lease::await_task() {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, heartbeat_interval_, [&] { return !tasks_.empty() || !is_wanted_; })) {
    v1::OpenBufferRequest request;
    request.mutable_heartbeat();
    if (has_served_) enqueue(request);
  }
  return is_wanted_ ? tasks_.front() : nullptr;
}

void Lease::note_answer(const v1::OpenBufferResponse& answer) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Task> task = std::move(tasks_.front());
  tasks_.pop_front();
  task->answer = answer;
  has_served_ = true;
  changed_.notify_all();
  if (!answer.has_lease()) return;
  heartbeat_interval_ = std::chrono::milliseconds(
      google::protobuf::util::TimeUtil::DurationToMilliseconds(answer.lease().heartbeat_interval()));
  if (task->is_abandoned) enqueue_removal(answer.lease().buffer_id());
}

}  // namespace sortwire::client
