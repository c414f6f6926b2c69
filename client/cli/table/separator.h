// Finds what separates the cells of a table.
#pragma once

#include <string>
#include <vector>

#include "client/cli/table/sample.h"

namespace sortwire::cli {

bool has_table_extension(std::string_view name);

// Samples the text in each way that it could be divided. The likeliest comes first.
std::vector<Sample> sample_dialects(std::string_view text, char newline, const std::string& file_name,
                                    const TableOptions& options);

// Throws if the commas may be within numbers, as in "a 1,500" or a log's "10:00:00,123 INFO".
void check_commas_separate(const Sample& chosen, const std::vector<Sample>& samples,
                           const std::string& file_name);

// Excel reads a first line such as "sep=;". Returns whether there is one.
bool take_declared_separator(std::string_view& text, std::string_view line_ending, TableOptions& options);

}  // namespace sortwire::cli
