// What to say of a cell that cannot be sorted. Each flag that is offered comes with the case in which it
// gives the right order.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "client/cli/table/block.h"
#include "client/cli/table/convention.h"
#include "client/cli/table/guess.h"

namespace sortwire::cli {

std::string_view noun_for(ColumnType type);

// prices.csv:1042: "--" in column "price"
std::string describe_cell(const Block& block, uint64_t row, const KeyColumn& key);

// These go on from a description of the cell.
std::string advice_for(const TypeGuess& guess, const KeyColumn& key);
std::string advice_for_mixture(std::string_view word, const KeyColumn& key);
// It is empty unless the cells, which are in byte order, start with numbers that are then out of sequence.
std::string note_on_leading_numbers(std::span<const std::string_view> cells, const KeyColumn& key);
std::string advice_if_missing(std::string_view cell);

struct Misfit {
  const Block& block;
  uint64_t row;
  const KeyColumn& key;
  const Layout& layout;
  const Convention& convention;
  Reading reading;
  std::span<const std::string_view> sample;

  std::string message() const;
};

}  // namespace sortwire::cli
