// What the pool needs of a device, whether it is a GPU or the CPU.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/job.h"
#include "kernels/core/kernel_set.h"

namespace sortwire::server {

enum class DeviceKind : uint8_t { kCpu, kGpu };

// Express workers take only small jobs, so that those never wait behind a large one.
enum class WorkerKind : uint8_t { kExpress, kBulk };

// Bytes of arrays up to which a slab is small.
inline constexpr uint64_t kSmallJobBytes = kMiB;

// Inputs in a buffer may change at any time, so a worker must read each of their bytes just once.
enum class Inputs : uint8_t { kPrivate, kMayChange };

using Pieces = std::vector<std::span<const std::byte>>;

// Bytes of a buffer, as they were when a job named them.
struct Original {
  std::span<const std::byte> bytes;
  // It is set before anyone can learn that a write to them has ended, and before their memory is freed.
  std::atomic<bool> has_changed = false;
};

// A device may keep its copy of such an input, for as long as the original has not changed.
struct CacheableInput {
  ArrayId id = {ArrayKind::kKeys};
  // They are part of the original.
  std::span<const std::byte> bytes = {};
  uint64_t alignment = 1;
  std::shared_ptr<const Original> original = {};
};

struct WorkerJob {
  HostJob job;
  Inputs inputs = Inputs::kPrivate;
  // It is empty, or has for each column the pieces that make up its input, in place of the job's own.
  std::vector<Pieces> pieces = {};
  uint64_t first_index = 0;
  std::vector<CacheableInput> cacheable = {};

  Pieces input(const JobArray& array) const {
    if (array.is_column() && !pieces.empty()) return pieces[array.number(job.shape)];
    return {{job.start_of(array), array.bytes()}};
  }
};

struct Report {
  using Duration = std::chrono::nanoseconds;

  std::set<std::string> devices;
  KernelSet kernels;
  Duration queue_time{};
  Duration upload_time{};
  Duration kernel_time{};
  Duration download_time{};
  uint64_t cache_hit_bytes = 0;
  uint64_t cache_held_bytes = 0;

  void add(const Report& other) {
    devices.insert(other.devices.begin(), other.devices.end());
    kernels.add(other.kernels);
    queue_time += other.queue_time;
    upload_time += other.upload_time;
    kernel_time += other.kernel_time;
    download_time += other.download_time;
    cache_hit_bytes += other.cache_hit_bytes;
    cache_held_bytes += other.cache_held_bytes;
  }
};

struct DeviceStatus {
  std::string name;
  std::string description;
  uint64_t memory_bytes = 0;
  uint64_t memory_in_use_bytes = 0;
  uint64_t allocations = 0;
  uint64_t queue_depth = 0;
  uint64_t cache_bytes = 0;
  uint64_t cache_hits = 0;
  uint64_t cache_misses = 0;
};

class Worker {
 public:
  virtual ~Worker() = default;

  // Whether this returns or throws, the device is then done with the job's arrays.
  // Throws DeviceFault if the device is of no further use.
  virtual Report run(const WorkerJob& work) = 0;
};

class Device {
 public:
  // It unpins when it is let go.
  using Pin = std::shared_ptr<void>;

  virtual ~Device() = default;

  virtual DeviceKind kind() const = 0;
  virtual DeviceStatus status() const = 0;
  virtual bool fits(const JobShape& slab, WorkerKind worker) const = 0;
  virtual bool has_cached(const CacheableInput& /*input*/) const { return false; }
  // The worker must not outlive the device.
  virtual std::unique_ptr<Worker> make_worker(WorkerKind kind) = 0;
  // Lets the device copy to and from this host memory directly, if it can.
  virtual Pin pin(std::span<std::byte> /*memory*/) { return nullptr; }
};

}  // namespace sortwire::server
