// Merges sorted sequences of entries.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace sortwire::cli {

struct Entry {
  // Entries are in the order of these bytes.
  std::string_view key;
  // Only -u needs it: see KeyReader.
  std::string_view spelling;
  // What the result has for it.
  std::string_view payload;
};

struct Head {
  Head() = default;
  explicit Head(const Entry* next) : entry(next) {
    if (entry == nullptr) return;
    start = 0;
    entry->key.copy(reinterpret_cast<char*>(&start), sizeof(start));
    start = __builtin_bswap64(start);
  }

  // The key's first bytes, which settle most comparisons.
  uint64_t start = UINT64_MAX;
  // It is null at the cursor's end.
  const Entry* entry = nullptr;
};

// Calls visit(entry) for each, in order. Of equal ones, those of an earlier cursor come first. A cursor's
// next() points to its next entry, or is null at its end.
//
// The cursors play a tournament, in which node i is the match between the winners of nodes 2i and 2i + 1.
// Each node keeps its loser, so a cursor that moves on replays only its own matches.
template <typename Cursors, typename Visit>
void merge(Cursors& cursors, const Visit& visit) {
  const size_t count = cursors.size();
  std::vector<Head> heads(count);
  for (size_t i = 0; i < count; ++i) heads[i] = Head(cursors[i].next());
  const auto loses = [&](size_t a, size_t b) {
    if (heads[a].start != heads[b].start) [[likely]]
      return heads[a].start > heads[b].start;
    if (heads[a].entry == nullptr || heads[b].entry == nullptr) return heads[a].entry == nullptr;
    const int order = heads[a].entry->key.compare(heads[b].entry->key);
    return order != 0 ? order > 0 : a > b;
  };
  // A cursor waits at an empty node for the winner of its other side.
  std::vector<size_t> losers(count, count);
  const auto play = [&](size_t winner) {
    size_t node = (count + winner) / 2;
    for (; node > 0 && losers[node] != count; node /= 2) {
      // A swap with no branch, since either is as likely to win.
      const size_t change = (winner ^ losers[node]) * size_t{loses(winner, losers[node])};
      winner ^= change;
      losers[node] ^= change;
    }
    losers[node] = winner;
  };
  for (size_t i = 0; i < count; ++i) play(i);
  while (count > 0 && heads[losers[0]].entry != nullptr) {
    const size_t best = losers[0];
    visit(*heads[best].entry);
    heads[best] = Head(cursors[best].next());
    play(best);
  }
}

// It drops what -u leaves out. Give it entries in order.
class Repeats {
 public:
  bool has_seen(const Entry& entry) {
    if (has_any_ && entry.key == key_)
      return entry.spelling == spelling_ || !other_spellings_.emplace(entry.spelling).second;
    has_any_ = true;
    key_ = entry.key;
    spelling_ = entry.spelling;
    other_spellings_.clear();
    return false;
  }

 private:
  bool has_any_ = false;
  std::string key_;
  std::string spelling_;
  std::set<std::string> other_spellings_;
};

}  // namespace sortwire::cli
