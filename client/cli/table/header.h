// Tells a table's header from the titles above it and the rows below.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/table/options.h"
#include "client/cli/table/sample.h"

namespace sortwire::cli {

class ColumnNames {
 public:
  explicit ColumnNames(const Record& header);

  // Columns count from 0. If none has exactly that name, it finds those that have it in another letter case.
  std::vector<size_t> find(std::string_view name) const;

 private:
  const Record& header_;
  std::multimap<std::string, size_t> by_lower_case_;
};

struct HeaderSearch {
  const TableOptions& options;
  const std::string& file_name;
  std::string_view text;
  bool is_named_as_table;

  // Returns the record that has all the keys' names, or null if there is none, or no key has a name.
  const Record* by_names(const Sample& sample) const;

  // The first record that is not a title. The sample must have a record.
  const Record& first_in(const Sample& sample) const;
  // Returns that record if it is plainly a header, with words above numbers or dates. Otherwise it is null.
  const Record* above_values(const Sample& sample) const;

  // Returns null if there is no header. Throws InvalidArgument if there is no telling.
  const Record* in(const Sample& sample) const;
};

}  // namespace sortwire::cli
