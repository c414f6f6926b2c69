#include "client/cli/table/key_reader.h"

#include "client/cli/io/quote.h"
#include "client/cli/table/advice.h"
#include "client/cli/table/decimal.h"
#include "client/cli/table/key_bytes.h"
#include "client/cli/table/stretches.h"

namespace sortwire::cli {

namespace {

std::string reason_for_text(const Convention& convention) {
  if (!convention.doubtful_cell.empty()) return quote(convention.doubtful_cell) + ' ' + convention.refusal;
  return convention.note.empty() ? "its lines are not all numbers, or all dates" : convention.note;
}

}  // namespace

KeyReader::KeyReader(const KeyColumn& key, Direction direction, const Layout& layout,
                     const TableOptions& options)
    : key_(key), direction_(direction), layout_(layout), options_(options) {
  adopt({key.type});
}

void KeyReader::survey(const Block& block, uint64_t first_row) {
  if (!is_certain()) sample_.add(block, first_row, key_.index, options_);
}

void KeyReader::learn(bool has_seen_all) {
  if (convention_.is_known()) return;
  adopt(convention_of_sample(has_seen_all));
  has_misread_ = has_read_ && convention_.type == ColumnType::kText;
}

bool KeyReader::learn_again() {
  Convention whole = convention_of_sample(true);
  const bool has_changed = !whole.reads_like(convention_);
  if (has_changed || !values_) adopt(std::move(whole));
  return has_changed;
}

Convention KeyReader::convention_of_sample(bool has_seen_all) const {
  return Convention::learn(sample_.cells(), has_seen_all && sample_.has_every_cell(), direction_, key_,
                           layout_, options_);
}

void KeyReader::adopt(Convention convention) {
  if (layout_.form == Layout::Form::kList && convention.type == ColumnType::kText)
    throw BadRow(layout_.file_name, ": ", reason_for_text(convention));
  convention_ = std::move(convention);
  values_.reset();
  if (convention_.type != ColumnType::kText)
    values_ = std::make_unique<ValueReader>(convention_, sample_, key_, layout_, options_);
}

void KeyReader::check(const Block& block) {
  has_read_ = true;
  if (values_) values_->read(block);
  if (convention_.refusal.empty()) return;
  const uint64_t row = find_first(block.size(), [&](uint64_t i) {
    const std::string_view cell = block.cell(i, key_.index).text;
    return convention_.refuses(cell) && !options_.says_missing(cell);
  });
  if (row < block.size()) throw InvalidArgument(describe_cell(block, row, key_), ' ', convention_.refusal);
}

void KeyReader::add_codes(const Block& block, std::vector<Codes>& keys) {
  if (!values_) {
    check(block);
    return keys.push_back(text_codes(block.size(), direction_, [&](uint64_t row, std::string& text) {
      return append_text(block, row, text);
    }));
  }
  has_read_ = true;
  ValueColumn column = values_->read(block);
  column.unify(convention_.type.value_or(ColumnType::kNumber));
  cli::add_codes(column, direction_, keys);
  if (!column.has(Form::kLongDecimal)) return;
  keys.push_back(text_codes(block.size(), direction_, [&](uint64_t row, std::string& text) {
    const Value value = value_at(block, row);
    append_tail(value, value.plain, text);
    return true;
  }));
}

// If the user says that it is text, "NA" is text like any other.
bool KeyReader::is_missing_text(std::string_view cell) const {
  const bool is_said_to_be_text = key_.option.type && key_.order.kind != TextOrder::Kind::kVersion;
  return options_.says_missing(cell) ||
         (is_said_to_be_text ? cell.empty() : is_missing(cell, ColumnType::kText));
}

bool KeyReader::append_text(const Block& block, uint64_t row, std::string& text) const {
  if (key_.span && layout_.form == Layout::Form::kLines) {
    key_.order.append_key(key_.span->of_line(block.line(row), layout_.field_separator), text);
  } else if (key_.span) {
    key_.order.append_key(key_.span->of_cells(block.cells(row), layout_.dialect.separator), text);
  } else if (const Cell cell = block.cell(row, key_.index); !is_missing_text(cell.text)) {
    cell.escape != 0 ? key_.order.append_key(cell.unquoted(), text) : key_.order.append_key(cell.text, text);
  } else {
    if (!cell.text.empty() && !has_missing_words_) has_missing_words_ = true;
    return false;
  }
  return true;
}

void KeyReader::append_key(const Block& block, uint64_t row, std::string& key) const {
  key += '\0';
  const size_t begin = key.size();
  if (!values_ && append_text(block, row, key)) {
    end_text(key, begin);
  } else if (const Point point = values_ ? convention_.comparable(values_->point_at(block, row)) : Point();
             point.is_present()) {
    append_integer(point.bits, key);
    append_integer(point.remainder, key);
    append_tail(point, point.form == Form::kLongDecimal ? value_at(block, row).plain : "", key);
  } else {
    key.back() = '\1';
  }
  if (direction_ == Direction::kDescending) reverse_order(key, begin);
}

// 007 and 7 are one key only to a user who has asked for numbers.
void KeyReader::append_spelling(const Block& block, uint64_t row, std::string& spelling) const {
  if (key_.span) return;
  const Cell cell = block.cell(row, key_.index);
  const bool is_spelled = values_ ? !key_.type || !values_->point_at(block, row).is_present()
                                  : is_missing_text(cell.text) || key_.order.kind == TextOrder::Kind::kLocale;
  const size_t begin = spelling.size();
  if (is_spelled)
    spelling.append(1, '"').append(layout_.form == Layout::Form::kList ? std::string(block.line(row))
                                                                       : cell.unquoted());
  end_text(spelling, begin);
}

bool KeyReader::must_start_again() {
  has_read_ = false;
  return (values_ && values_->must_start_again()) | std::exchange(has_misread_, false);
}

void KeyReader::settle() {
  if (values_) values_->settle();
}

}  // namespace sortwire::cli
