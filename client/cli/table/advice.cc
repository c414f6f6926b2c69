#include "client/cli/table/advice.h"

#include <algorithm>
#include <regex>

#include "client/cli/io/quote.h"
#include "client/cli/table/dates.h"
#include "client/cli/table/durations.h"
#include "client/cli/table/numbers.h"

namespace sortwire::cli {
namespace {

std::string flag_for(const KeyColumn& key, std::string_view type) {
  const std::string_view direction = !key.option.direction                           ? ""
                                     : key.option.direction == Direction::kAscending ? ":asc"
                                                                                     : ":desc";
  return "-k " + shell_word(concat(key.option.column, ':', type, direction));
}

std::string fault_of(std::string_view cell, const Convention& convention, Reading reading) {
  const ColumnType type = convention.type.value_or(ColumnType::kNumber);
  const bool is_number = type == ColumnType::kNumber;
  const std::optional<Value> value = parse_value(cell, reading);
  if (value && value->form == Form::kOutOfRange) {
    return type == ColumnType::kDate ? "is not in the calendar, read like the dates above it"
                                     : "is outside the range that can be compared";
  }
  if (value && !convention.unit.empty())
    return concat("differs from the others, which have ",
                  is_number ? quote(convention.unit) : convention.unit);
  if (value && !is_number) return concat("has ", value->unit, ", unlike the others");
  if (is_number && !value && classify(cell) == ColumnType::kNumber) {
    return concat("is not a number with a decimal ", reading == Reading::kDecimalPoint ? "point" : "comma",
                  " (see --decimal)");
  }
  return concat("is not a ", noun_for(type));
}

// Another type that the whole column has.
std::string advice_on_type(const Misfit& misfit, std::string_view cell) {
  static const std::regex version(R"(v?\d+(\.\d+)*([-+~]?[a-zA-Z]+\.?\d*)?)");
  const std::string& unit = misfit.convention.unit;
  const bool has_durations = misfit.convention.type == ColumnType::kNumber
                                 ? !unit.empty() && parse_duration("1" + unit)
                                 : unit == kUndated;
  if (has_durations && parse_duration(cell))
    return "; if these are durations, use " + flag_for(misfit.key, "duration");
  if (misfit.convention.type == ColumnType::kNumber && parse_size(cell) &&
      std::ranges::all_of(misfit.sample,
                          [](std::string_view other) { return parse_size(other).has_value(); }))
    return "; if these are sizes in bytes, use " + flag_for(misfit.key, "size");
  if (count_of('.', cell) > 1 && cell.size() < 100 && std::regex_match(cell.begin(), cell.end(), version))
    return "; if these are versions, use " + flag_for(misfit.key, "version");
  return "";
}

// Its numbers then keep their order as versions.
bool has_only_counts(const Misfit& misfit) {
  return misfit.convention.type == ColumnType::kNumber && misfit.convention.unit.empty() &&
         std::ranges::none_of(misfit.sample, [&](std::string_view cell) {
           return !std::ranges::all_of(cell, is_digit) && misfit.convention.parse(cell, misfit.reading);
         });
}

bool has_value_below(const Misfit& misfit) {
  for (uint64_t row = misfit.row; row < misfit.block.size(); ++row) {
    const auto value = misfit.convention.parse(misfit.block.cell(row, misfit.key.index).text, misfit.reading);
    if (value && value->is_present()) return true;
  }
  return false;
}

}  // namespace

std::string_view noun_for(ColumnType type) { return type == ColumnType::kNumber ? "number" : name_of(type); }

std::string describe_cell(const Block& block, uint64_t row, const KeyColumn& key) {
  return concat(block.place(block.start(row)), ": ", quote(block.cell(row, key.index).unquoted()),
                key.place_in_words);
}

std::string advice_for(const TypeGuess& guess, const KeyColumn& key) {
  std::string advice(guess.doubt);
  if (guess.rival)
    advice += concat("; for a ", noun_for(*guess.rival), " use ", flag_for(key, name_of(*guess.rival)));
  if (guess.type == ColumnType::kText)
    return concat(advice, guess.rival ? "; " : "; rewrite it, or ", "if it is neither, use ",
                  flag_for(key, "text"));
  return concat(advice, guess.rival ? ", and" : "; rewrite it, or", " for a ", noun_for(guess.type), " use ",
                flag_for(key, name_of(guess.type)));
}

std::string note_on_leading_numbers(std::span<const std::string_view> cells, const KeyColumn& key) {
  const auto digits_of = [](std::string_view cell) {
    return std::ranges::find_if_not(cell, is_digit) - cell.begin();
  };
  const auto pair = std::ranges::adjacent_find(cells, [&](std::string_view first, std::string_view second) {
    return first[0] != '0' && digits_of(second) > 0 && digits_of(first) > digits_of(second);
  });
  // Among words, or among hashes, such numbers mean nothing.
  const auto starts_with_number = [](std::string_view cell) { return is_digit(cell[0]); };
  if (pair == cells.end() || 4 * std::ranges::count_if(cells, starts_with_number) < 3 * std::ssize(cells))
    return "";
  return concat(quote(pair[0]), key.place_in_words, " comes before ", quote(pair[1]),
                ", as text; for the order of their numbers, use ", flag_for(key, "version"));
}

std::string advice_if_missing(std::string_view cell) {
  return is_plain_text(cell) ? concat("; if it means \"missing\", add --na=", shell_word(cell)) : "";
}

std::string advice_for_mixture(std::string_view word, const KeyColumn& key) {
  return concat("would be out of place if the column were text, which ", quote(word), " suggests",
                advice_if_missing(word), "; if the column has names or codes, use ", flag_for(key, "text"));
}

std::string Misfit::message() const {
  const std::string_view cell = block.cell(row, key.index).text;
  std::string advice = advice_on_type(*this, cell);
  if (advice.empty()) {
    const bool is_word = classify(cell) == ColumnType::kText;
    const auto misfits = std::ranges::count_if(
        sample, [&](std::string_view other) { return !convention.parse(other, reading); });
    if (key.place_in_words.empty() && count_of(' ', cell) > 0)
      advice += "; if its words are columns, add -t blanks";
    if (is_word && misfits <= 5) advice += advice_if_missing(cell);
    if (!is_digit(cell[0]) && !has_value_below(*this))
      advice += block.advice_on_footer(block.start(row), layout);
    const bool is_code = is_digit(cell[0]) || is_letter(cell[0]);
    if (is_code && has_only_counts(*this)) {
      advice += "; if the column has names or codes, use " + flag_for(key, "version");
    } else if (misfits > 2 ||
               (!has_any(cell, "0123456789") && !key.type && convention.agrees_with_bytes(sample, reading))) {
      advice += "; if the column has names or codes, use " + flag_for(key, "text");
    }
  }
  return concat(describe_cell(block, row, key), ' ', fault_of(cell, convention, reading),
                advice.empty() ? "; correct it" : advice);
}

}  // namespace sortwire::cli
