// The commands and their flags, described for man and for shells.
#pragma once

#include <string>
#include <vector>

namespace sortwire::cli {

struct Usage {
  struct Flag {
    // They are written with their dashes. An operand has none.
    std::vector<std::string> names = {};
    // It is empty, or a name such as FILE, or choices such as {point,comma}.
    std::string value;
    std::string help;
    std::string variable;
    std::string group;
    bool is_required = false;

    bool operator==(const Flag&) const = default;
  };

  std::string name;
  std::string description;
  std::vector<Flag> operands = {};
  std::vector<Flag> flags = {};
  std::vector<Usage> commands = {};
  std::string examples = {};
};

std::string manual_page(const Usage& program);
std::string bash_completions(const Usage& program);
std::string zsh_completions(const Usage& program);
std::string fish_completions(const Usage& program);

}  // namespace sortwire::cli
