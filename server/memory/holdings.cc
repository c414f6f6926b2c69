#include "server/memory/holdings.h"

#include <ranges>
#include <utility>

namespace sortwire::server {

constexpr uint64_t kMinusOne = UINT64_MAX;

void Holdings::count(const Holding& holding, uint64_t sign) {
  all_[holding.use] += sign * holding.bytes;
  Tally& own = by_client_[holding.client];
  own[holding.use] += sign * holding.bytes;
  if (own.total() == 0) by_client_.erase(holding.client);
  if (holding.use == Use::kBuffer) buffer_count_ += sign;
}

Holdings::Place Holdings::add(Holding holding) {
  count(holding, 1);
  return list_.insert(list_.end(), std::move(holding));
}

void Holdings::remove(Place holding) {
  count(*holding, kMinusOne);
  list_.erase(holding);
}

void Holdings::resize(Place holding, uint64_t bytes, Use use) {
  count(*holding, kMinusOne);
  holding->bytes = bytes;
  holding->use = use;
  count(*holding, 1);
}

Tally Holdings::of(const std::string& client) const {
  const auto found = by_client_.find(client);
  return found == by_client_.end() ? Tally() : found->second;
}

Tally Holdings::lasting(std::chrono::milliseconds before) const {
  Tally tally{.buffers = all_.buffers};
  for (const Holding& holding : list_) {
    if (holding.since >= before) break;
    if (holding.use != Use::kBuffer) tally[holding.use] += holding.bytes;
  }
  return tally;
}

std::vector<Holder*> Holdings::choose_victims(const Claim& claim,
                                              std::vector<std::shared_ptr<Holder>>& looked_at) {
  std::map<std::string, uint64_t> kept = {{claim.client, claim.size}};
  uint64_t freed = 0;
  for (const Holding& holding : list_) {
    if (const uint64_t size = claim.size_of(holding))
      (holding.is_evicted ? freed : kept[holding.client]) += size;
  }
  const uint64_t share = claim.budget / kept.size();
  const bool is_within_share = kept[claim.client] <= share;

  std::vector<Holding*> victims;
  std::vector<Holder*> holders;
  for (Holding& holding : std::views::reverse(list_)) {
    const uint64_t size = claim.size_of(holding);
    if (freed >= claim.shortfall || holding.is_evicted || size == 0) continue;
    Holder* const holder = looked_at.emplace_back(holding.holder.lock()).get();
    if (holder == nullptr) continue;
    const bool is_greedy = is_within_share && kept[holding.client] > share;
    const bool may_go = holding.use == Use::kBuffer ? is_greedy
                                                    : holder->lag() >= claim.stalled_lag ||
                                                          (is_greedy && holder->lag() >= claim.greedy_lag);
    if (!may_go) continue;
    victims.push_back(&holding);
    holders.push_back(holder);
    kept[holding.client] -= size;
    freed += size;
  }
  if (freed < claim.shortfall) return {};
  for (Holding* victim : victims) victim->is_evicted = true;
  return holders;
}

}  // namespace sortwire::server
