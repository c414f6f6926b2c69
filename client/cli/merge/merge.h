// Merges sorted sequences of entries.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace sortwire::cli {

struct Entry {
  // Entries are in the order of these bytes.
  std::string_view key;
  // For -u: see KeyReader.
  std::string_view spelling;
  // What the result has for it.
  std::string_view payload;
};

// Calls visit(entry) for each, in order. Of equal ones, those of an earlier cursor come first. A cursor's
// next() points to its next entry, or is null at its end.
template <typename Cursors, typename Visit>
void merge(Cursors& cursors, const Visit& visit) {
  struct Head {
    // The key's first bytes, which settle most comparisons.
    uint64_t start;
    const Entry* entry;
    size_t cursor;
  };
  const auto head_of = [&](size_t cursor) {
    Head head{0, cursors[cursor].next(), cursor};
    if (head.entry != nullptr) head.entry->key.copy(reinterpret_cast<char*>(&head.start), sizeof(head.start));
    head.start = __builtin_bswap64(head.start);
    return head;
  };
  const auto is_later = [](const Head& a, const Head& b) {
    if (a.start != b.start) return a.start > b.start;
    const int order = a.entry->key.compare(b.entry->key);
    return order != 0 ? order > 0 : a.cursor > b.cursor;
  };
  std::vector<Head> heap;
  for (size_t i = 0; i < cursors.size(); ++i) {
    if (const Head head = head_of(i); head.entry != nullptr) heap.push_back(head);
  }
  std::ranges::make_heap(heap, is_later);
  while (!heap.empty()) {
    visit(*heap.front().entry);
    std::ranges::pop_heap(heap, is_later);
    heap.back() = head_of(heap.back().cursor);
    heap.back().entry == nullptr ? heap.pop_back() : (void)std::ranges::push_heap(heap, is_later);
  }
}

// For -u. Give it entries in order.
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
