// Who holds the server's host memory, and who should lose it when it is short.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace sortwire::server {

// The call or the buffer that memory is reserved for.
class Holder {
 public:
  virtual ~Holder() = default;

  virtual const std::string& client() const = 0;
  // How far its client has fallen behind in sending or reading data. It must take no lock.
  virtual std::chrono::milliseconds lag() const = 0;
  virtual void evict() = 0;
};

enum class Use : uint8_t { kSmallJob, kLargeJob, kBuffer };

struct Tally {
  uint64_t small_jobs = 0;
  uint64_t large_jobs = 0;
  uint64_t buffers = 0;

  uint64_t& operator[](Use use) {
    return use == Use::kBuffer ? buffers : use == Use::kSmallJob ? small_jobs : large_jobs;
  }
  uint64_t jobs() const { return small_jobs + large_jobs; }
  uint64_t total() const { return jobs() + buffers; }
};

struct Holding {
  uint64_t bytes;
  Use use;
  std::string client;
  std::weak_ptr<Holder> holder;
  std::chrono::milliseconds since;
  bool is_evicted = false;
};

class Holdings {
 public:
  using Place = std::list<Holding>::iterator;

  // Something that a client wants, and that others hold.
  struct Claim {
    std::string client;
    // What a holding counts for. The next three are in the same unit.
    std::function<uint64_t(const Holding&)> size_of;
    uint64_t size;
    uint64_t shortfall;
    // Clients have equal shares of this.
    uint64_t budget;
    // A job may be evicted with this much lag; or with the second, if it is beyond its client's share.
    std::chrono::milliseconds stalled_lag;
    std::chrono::milliseconds greedy_lag;
  };

  Place add(Holding holding);
  void remove(Place holding);
  void resize(Place holding, uint64_t bytes, Use use);

  const Tally& all() const { return all_; }
  Tally of(const std::string& client) const;
  uint64_t buffer_count() const { return buffer_count_; }
  Tally lasting(std::chrono::milliseconds before) const;

  // Marks the newest holdings that may be evicted for the claim, if they make up its shortfall, and returns
  // their holders. `looked_at` gets every holder that it took a reference to.
  std::vector<Holder*> choose_victims(const Claim& claim, std::vector<std::shared_ptr<Holder>>& looked_at);

 private:
  void count(const Holding& holding, uint64_t sign);

  // The oldest comes first.
  std::list<Holding> list_;
  Tally all_;
  // Only the clients that hold anything have an entry.
  std::map<std::string, Tally> by_client_;
  uint64_t buffer_count_ = 0;
};

}  // namespace sortwire::server
