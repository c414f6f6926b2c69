#include "client/cli/flags/usage.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "client/cli/io/quote.h"

namespace sortwire::cli {
namespace {

using Flag = Usage::Flag;

// Puts a backslash before each of the letters.
std::string escaped(std::string_view text, std::string_view letters) {
  std::string result;
  for (const char letter : text)
    result.append(letters.find(letter) == std::string_view::npos ? 0 : 1, '\\').push_back(letter);
  return result;
}

// They have spaces between them. There are none if the flag takes any value.
std::string choices_of(const Flag& flag) {
  std::string choices = flag.value.starts_with('{') ? flag.value.substr(1, flag.value.size() - 2) : "";
  std::ranges::replace(choices, ',', ' ');
  return choices;
}

bool takes_files(const Usage& command) {
  return std::ranges::count(command.operands, "FILE", &Flag::value) > 0;
}

std::string manual_entry(const Flag& flag) {
  return fmt::format(
      ".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}.{}\n", fmt::join(flag.names, ", "), flag.names.empty() ? "" : " ",
      flag.value, flag.help,
      flag.variable.empty() ? "" : fmt::format(" The variable {} sets it too.", flag.variable));
}

// Each flag stands once, under the commands that take it.
std::string manual_entries(const Usage& program) {
  std::vector<std::pair<std::string, std::vector<Flag>>> sections = {{"With no command", program.flags}};
  for (const Usage& command : program.commands) {
    std::vector<Flag> flags = command.operands;
    flags.insert(flags.end(), command.flags.begin(), command.flags.end());
    for (const Flag& flag : flags) {
      if (std::ranges::count(flag.names, "--help") > 0) continue;
      std::vector<std::string> commands_with_it;
      for (const Usage& other : program.commands) {
        if (std::ranges::count(other.flags, flag) + std::ranges::count(other.operands, flag) > 0)
          commands_with_it.push_back(other.name);
      }
      if (commands_with_it[0] != command.name) continue;
      const std::string title = fmt::format("{} for {}", flag.group, fmt::join(commands_with_it, ", "));
      auto section = std::ranges::find(sections, title, [](const auto& entry) { return entry.first; });
      (section == sections.end() ? sections.emplace_back(title, std::vector<Flag>()) : *section)
          .second.push_back(flag);
    }
  }
  std::string text;
  for (const auto& [title, flags] : sections) {
    text += fmt::format(".SS \"{}\"\n", title);
    for (const Flag& flag : flags) text += manual_entry(flag);
  }
  return text;
}

std::string bash_cases(const Usage& command, const std::string& pattern) {
  std::string cases;
  std::vector<std::string> names;
  for (const Flag& flag : command.flags) {
    names.insert(names.end(), flag.names.begin(), flag.names.end());
    if (flag.value.empty()) continue;
    const std::string action = flag.value == "FILE"  ? "compopt -o default"
                               : flag.value == "DIR" ? "compopt -o dirnames"
                                                     : "words=" + shell_word(choices_of(flag));
    for (const std::string& name : flag.names)
      cases += fmt::format("    {}\\ {}\\ *) {} ;;\n", pattern, name, action);
  }
  for (const Usage& other : command.commands) names.push_back(other.name);
  cases += fmt::format("    {}\\ *\\ {}*) words='{}' ;;\n", pattern, takes_files(command) ? "-" : "",
                       fmt::join(names, " "));
  return takes_files(command) ? cases + fmt::format("    {}\\ *) compopt -o default ;;\n", pattern) : cases;
}

std::string zsh_arguments(const Usage& command) {
  std::string text = "_arguments -s";
  for (const Flag& flag : command.flags) {
    const std::string action = flag.value == "FILE"       ? "_files"
                               : flag.value == "DIR"      ? "_files -/"
                               : choices_of(flag).empty() ? " "
                                                          : "(" + choices_of(flag) + ")";
    for (const std::string& name : flag.names) {
      text += " \\\n    " + shell_word(fmt::format("*{}{}[{}]{}", name,
                                                   flag.value.empty() ? ""
                                                   : name.size() == 2 ? "+"
                                                                      : "=",
                                                   escaped(flag.help, "[]:"),
                                                   flag.value.empty() ? "" : ":value:" + action));
    }
  }
  return takes_files(command) ? text + " '*:file:_files'" : text;
}

std::string fish_lines(const Usage& command, const std::string& start) {
  std::string text;
  for (const Flag& flag : command.flags) {
    text += start;
    for (const std::string& name : flag.names)
      text += name.size() == 2 ? " -s " + name.substr(1) : " -l " + name.substr(2);
    if (flag.value == "FILE" || flag.value == "DIR")
      text += " -r -F";
    else if (!flag.value.empty())
      text += fmt::format(" -x -a '{}'", choices_of(flag));
    text += fmt::format(" -d {}\n", shell_word(flag.help));
  }
  return takes_files(command) ? text + start + " -F\n" : text;
}

}  // namespace

std::string manual_page(const Usage& program) {
  std::string text =
      fmt::format(".TH SORTWIRE 1 \"\" \"sortwire " SORTWIRE_VERSION "\"\n.SH NAME\n{} - {}\n.SH SYNOPSIS\n",
                  program.name, program.description);
  for (const Usage& command : program.commands) {
    text += fmt::format(".TP\n\\fB{} {}\\fR [\\fIOPTION\\fR]...", program.name, command.name);
    for (const Flag& operand : command.operands)
      text += operand.is_required ? fmt::format(" \\fI{}\\fR", operand.value)
                                  : fmt::format(" [\\fI{}\\fR]...", operand.value);
    text += fmt::format("\n{}.\n", command.description);
  }
  text += fmt::format(
      ".SH DESCRIPTION\nSorts CSV files, other text tables, plain lines and .npy arrays. It finds a table's "
      "separator, its "
      "header and the type of each key from the file. Where a file could mean two things, it stops and names "
      "the "
      "flag that settles the question.\n.PP\nEqual keys keep their order, and missing ones go last. The work "
      "is "
      "done by a server, which it starts unless one is named.\n.SH OPTIONS\n{}"
      ".SH \"EXIT STATUS\"\n0 on success, 1 if -c finds rows out of order, and 2 on any trouble.\n"
      ".SH EXAMPLES\n.nf\n{}\n.fi\n.SH \"SEE ALSO\"\n.BR sort (1)\n",
      manual_entries(program), program.examples);
  return escaped(text, "-");
}

std::string bash_completions(const Usage& program) {
  std::string cases;
  for (const Usage& command : program.commands) cases += bash_cases(command, command.name);
  return fmt::format(R"(_sortwire() {{
  local words= before=$3
  [[ $before != = ]] || before=${{COMP_WORDS[COMP_CWORD - 2]}}
  # The command, the word before the cursor's, and the cursor's.
  case "${{COMP_WORDS[1]}} $before $2" in
{}{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -F _sortwire sortwire
)",
                     cases, bash_cases(program, "*"));
}

std::string zsh_completions(const Usage& program) {
  std::string names;
  std::string cases;
  for (const Usage& command : program.commands) {
    names += command.name + " ";
    cases += fmt::format("  {}) shift words; ((CURRENT--)); {} ;;\n", command.name, zsh_arguments(command));
  }
  return fmt::format(
      "#compdef sortwire\ncase ${{${{words[1,CURRENT-1]}}[2]}} in\n{}  *) {} '1:command:({})' ;;\nesac\n",
      cases, zsh_arguments(program), names);
}

std::string fish_completions(const Usage& program) {
  const std::string at_start = "complete -c sortwire -n __fish_use_subcommand";
  std::string text = "complete -c sortwire -f\n" + fish_lines(program, at_start);
  for (const Usage& command : program.commands) {
    text += fmt::format("{} -a {} -d {}\n", at_start, command.name, shell_word(command.description));
    text += fish_lines(command,
                       fmt::format("complete -c sortwire -n '__fish_seen_subcommand_from {}'", command.name));
  }
  return text;
}

}  // namespace sortwire::cli
