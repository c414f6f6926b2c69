#include "client/cli/commands/table_result.h"

#include <bit>
#include <cmath>

#include "client/cli/table/numbers.h"
#include "client/cli/table/stretches.h"

namespace sortwire::cli {
namespace {

template <typename T>
void append_bytes(const T& value, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

template <typename T>
T take_bytes(std::string_view& bytes) {
  T value{};
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof(value)));
  return value;
}

}  // namespace

TableResult::TableResult(Workspace& workspace, const Layout& layout, const TableKeys& keys)
    : workspace_(workspace),
      layout_(layout),
      keys_(keys),
      has_indices_(workspace.command.wanted == Wanted::kIndices),
      has_array_(!has_indices_ && workspace.command.writes_npy()) {
  if (has_array_ && layout.width > 1)
    throw InvalidArgument(layout.file_name,
                          " has several columns, and a .npy file holds one; write text, or use argsort");
}

TableResult::Number TableResult::number_at(const Block& block, uint64_t row) const {
  const Value value = keys_.readers()[0].value_at(block, row);
  const auto integer = [](auto exact, Kind kind) {
    const bool is_exact = static_cast<__int128>(static_cast<double>(exact)) == exact;
    return Number{static_cast<uint64_t>(exact),
                  static_cast<uint64_t>(kind | (is_exact ? 0 : kInexactAsFloat))};
  };
  if (value.form == Form::kInteger) return integer(value.bits, value.bits < 0 ? kNegative : kInteger);
  if (uint64_t large = 0; parse_whole(value.plain, large) == std::errc()) return integer(large, kPastInt64);
  double real = NAN;
  const bool fits =
      !value.is_present() || (has_any(value.plain, ".eEiI") && parse_whole(value.plain, real) == std::errc());
  return {std::bit_cast<uint64_t>(real), fits ? kFloat : kTooLarge};
}

void TableResult::survey(const Block& block) {
  if (!has_array_) return;
  for_each_row(block.size(), [&](uint64_t row) {
    if (const uint64_t kinds = number_at(block, row).kinds; (kinds_ & kinds) != kinds) kinds_ |= kinds;
  });
}

// Returns the first type that holds every number.
KeyType TableResult::array_type() const {
  const bool has_floats =
      (kinds_ & kFloat) != 0 || (kinds_ & (kNegative | kPastInt64)) == (kNegative | kPastInt64);
  const bool has_numbers = keys_.readers().empty() ||
                           keys_.readers()[0].type().value_or(ColumnType::kNumber) == ColumnType::kNumber;
  if (!has_numbers || (kinds_ & kTooLarge) != 0 || (has_floats && (kinds_ & kInexactAsFloat) != 0))
    throw InvalidArgument(
        layout_.file_name,
        ": no NumPy type of number holds all of its keys exactly; write text, or use argsort");
  return has_floats ? KeyType::kF64 : (kinds_ & kPastInt64) != 0 ? KeyType::kU64 : KeyType::kI64;
}

void TableResult::append_payload(const Block& block, uint64_t row, uint64_t index,
                                 std::string& payloads) const {
  if (has_indices_) return append_bytes(index, payloads);
  has_array_ ? append_bytes(number_at(block, row), payloads) : block.append_row(block.start(row), payloads);
}

void TableResult::begin(uint64_t count) {
  if (has_array_) type_ = array_type();
  workspace_.begin_writing();
  if (!has_indices_ && !has_array_) return workspace_.output.write(layout_.head);
  writer_.emplace(ArrayType{.type = type_, .shape = {count}}, workspace_.command.writes_npy(),
                  workspace_.output);
}

void TableResult::write(std::string_view payloads) {
  if (!writer_) return workspace_.output.write(payloads);
  for (numbers_.clear(); !payloads.empty();) {
    const Number number =
        has_indices_ ? Number{take_bytes<uint64_t>(payloads)} : take_bytes<Number>(payloads);
    const double real = (number.kinds & kNegative) != 0
                            ? static_cast<double>(static_cast<int64_t>(number.bits))
                            : static_cast<double>(number.bits);
    numbers_.push_back(type_ == KeyType::kF64 && number.kinds != kFloat ? std::bit_cast<uint64_t>(real)
                                                                        : number.bits);
  }
  writer_->write(std::as_bytes(std::span(numbers_)));
}

void TableResult::end(std::string_view footer) {
  if (!writer_) workspace_.output.write(footer);
  for (const KeyReader& reader : keys_.readers()) workspace_.note(reader.note());
}

}  // namespace sortwire::cli
