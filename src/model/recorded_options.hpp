#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/run.hpp"

namespace fabricvet {

/// The words of the command that made the run, as they were before shell_quoted.
inline std::vector<std::string> recorded_words(const Run& run) {
  const auto command = run.provenance.find("command");
  if (command == run.provenance.end()) return {};
  std::vector<std::string> found(1);
  bool quoted = false;
  bool escaped = false;
  for (const char c : command->second) {
    if (escaped || (c != '\'' && (quoted || (c != '\\' && c != ' ')))) {
      found.back() += c;
    } else if (c == '\'') {
      quoted = !quoted;
    } else if (c == ' ') {
      found.emplace_back();
    }
    escaped = !escaped && !quoted && c == '\\';
  }
  return found;
}

/// The value that those words last give an option such as "--sizes".
inline std::optional<std::string> recorded_option(const std::vector<std::string>& command, const std::string& option) {
  std::optional<std::string> value;
  for (std::size_t i = 0; i < command.size(); ++i) {
    if (command[i] == option && i + 1 < command.size()) value = command[i + 1];
    if (command[i].starts_with(option + '=')) value = command[i].substr(option.size() + 1);
  }
  return value;
}

/// The options of `run` that pick tests, cases, sizes or parts, as one line; empty if the words have none.
inline std::string narrowing_options(const std::vector<std::string>& command) {
  std::string line;
  for (const char* option :
       {"--tests", "--op", "--engine", "--initiator", "--route", "--memory", "--load", "--scope", "--dtype", "--redop",
        "--threads", "--duplex", "--in-place", "--graph", "--buffers", "--numa", "--sizes", "--gpu", "--pair"}) {
    if (const auto value = recorded_option(command, option))
      line.append(line.empty() ? "" : " ").append(option).append(" ").append(shell_quoted(*value));
  }
  return line;
}

}  // namespace fabricvet
