// The threads that run every call's steps, from one completion queue.
//
// gRPC hands each event to the thread that has waited longest, so with a fixed pool every small call starts
// on a cold core, which doubles its time. Here only as many threads wait as there are calls to keep them
// busy.
#pragma once

#include <grpcpp/completion_queue.h>

#include <chrono>
#include <condition_variable>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "server/rpc/thread_policy.h"

namespace sortwire::server {

class EventLoop {
 public:
  // A tag on the queue is a new Step. It is told whether its operation succeeded, and then deleted.
  using Step = std::function<void(bool)>;

  // Each call has one. It asks for threads, and the loop does not stop while it lives.
  class Demand {
   public:
    explicit Demand(EventLoop& loop) : loop_(loop) { loop_.count_calls(1); }
    Demand(const Demand&) = delete;
    Demand& operator=(const Demand&) = delete;
    ~Demand() {
      set(Load::kNone);
      loop_.count_calls(-1);
    }

    void set(Load load) {
      if (load != load_) loop_.change_load(std::exchange(load_, load), load);
    }

   private:
    EventLoop& loop_;
    Load load_ = Load::kNone;
  };

  EventLoop(std::unique_ptr<grpc::ServerCompletionQueue> queue, std::chrono::microseconds busy_time);

  // The server must have started.
  void start();
  // It starts one thread, which only looks in now and then. One that waited inside gRPC would be given the
  // sockets of every other loop to read.
  void start_polling_slowly();
  // Waits for the last calls. The server must have shut down, and still exist.
  void stop();

  grpc::ServerCompletionQueue* queue() const { return queue_.get(); }
  void post(std::function<void()> function, std::chrono::milliseconds delay = {});

 private:
  using Clock = std::chrono::steady_clock;

  void count_calls(int change);
  void change_load(Load from, Load to);
  void serve();
  // Returns how long to poll for.
  std::chrono::microseconds rest_unless_needed();

  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::mutex mutex_;
  ThreadPolicy policy_;
  int awake_ = 0;
  int call_count_ = 0;
  std::condition_variable no_calls_;
  Clock::time_point all_were_needed_;
  // The last to rest is the first to wake.
  std::vector<std::promise<void>> resting_;
  std::vector<std::jthread> threads_;
};

}  // namespace sortwire::server
