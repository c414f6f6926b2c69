// All the keys of a table. Each step is that of a KeyReader, for every key.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "client/cli/table/key_reader.h"

namespace sortwire::cli {

struct MemoryCost {
  uint64_t per_byte = 1;
  uint64_t per_row = 0;
};

struct BlockCodes {
  std::vector<Codes> columns;
  // So many of the first columns make groups.
  size_t group_columns = 0;
};

class TableKeys {
 public:
  TableKeys(const Layout& layout, const TableOptions& options,
            std::function<Direction(const KeyOption&)> direction_of);

  void reset();

  const std::deque<KeyReader>& readers() const { return readers_; }
  MemoryCost memory_cost() const;
  bool are_certain() const { return std::ranges::all_of(readers_, &KeyReader::is_certain); }
  bool have_spellings() const { return std::ranges::any_of(readers_, &KeyReader::has_spellings); }

  void survey(const Block& block, uint64_t first_row = 0) { for_each(&KeyReader::survey, block, first_row); }
  void learn(bool has_seen_all) { for_each(&KeyReader::learn, has_seen_all); }
  bool learn_again() { return ask_each(&KeyReader::learn_again); }
  void check(const Block& block) { for_each(&KeyReader::check, block); }
  BlockCodes codes_of(const Block& block);
  bool must_start_again() { return ask_each(&KeyReader::must_start_again); }
  void settle() { for_each(&KeyReader::settle); }

  void append_key(const Block& block, uint64_t row, std::string& key) const {
    for (const KeyReader& reader : readers_) reader.append_key(block, row, key);
  }
  void append_spelling(const Block& block, uint64_t row, std::string& spelling) const {
    for (const KeyReader& reader : readers_) reader.append_spelling(block, row, spelling);
  }

 private:
  void for_each(auto step, auto&... arguments) {
    for (KeyReader& reader : readers_) (reader.*step)(arguments...);
  }
  bool ask_each(bool (KeyReader::*question)()) { return std::ranges::count_if(readers_, question) > 0; }

  const Layout& layout_;
  const TableOptions& options_;
  const std::function<Direction(const KeyOption&)> direction_of_;
  std::deque<KeyReader> readers_;
};

}  // namespace sortwire::cli
