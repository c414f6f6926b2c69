// The threads that run every call's steps, from one completion queue.
//
// gRPC hands each event to the thread that has waited longest, so with a fixed pool every small call starts
// on a cold core, which doubles its time. Here only as many threads wait as there are calls to keep them
// busy.
#pragma once

#include <grpcpp/completion_queue.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace sortwire::server {

class EventLoop {
 public:
  // A tag on the queue is a new Step. It is told whether its operation succeeded, and then deleted.
  using Step = std::function<void(bool)>;

  // Asks for threads, for as long as it lives.
  class Demand {
   public:
    Demand(EventLoop& loop, int threads) : loop_(loop), threads_(threads) { loop_.change_demand(threads_); }
    Demand(const Demand&) = delete;
    Demand& operator=(const Demand&) = delete;
    ~Demand() { loop_.change_demand(-threads_); }

    void add_one() {
      ++threads_;
      loop_.change_demand(1);
    }

   private:
    EventLoop& loop_;
    int threads_;
  };

  explicit EventLoop(std::unique_ptr<grpc::ServerCompletionQueue> queue) : queue_(std::move(queue)) {}

  // Once the server has started. A thread that is the only one awake polls busily for a while before it
  // sleeps.
  void start(std::chrono::microseconds busy_time);
  // Runs the last steps. The server must have shut down, and still exist.
  void stop();

  grpc::ServerCompletionQueue* queue() const { return queue_.get(); }

 private:
  using Clock = std::chrono::steady_clock;

  void change_demand(int threads);
  void serve(std::chrono::microseconds busy_time);
  void rest_unless_needed();

  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::mutex mutex_;
  // Changed only under the lock.
  std::atomic<int> demand_ = 0;
  std::atomic<int> awake_ = 0;
  Clock::time_point all_were_needed_;
  // The last to rest is the first to wake.
  std::vector<std::promise<void>> resting_;
  std::vector<std::jthread> threads_;
};

}  // namespace sortwire::server
