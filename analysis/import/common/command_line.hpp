#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fabricvet::import {

/// A line that runs a program, as a terminal or a script's trace shows it. The words point into the line.
struct CommandLine {
  std::string_view host;                   ///< Where it ran, by the prompt or by ssh; empty if unknown.
  std::vector<std::string_view> launcher;  ///< The words before the program.
  std::string_view program;
  std::vector<std::string_view> arguments;
};

/// The line's last use of a program whose name the predicate accepts.
std::optional<CommandLine> command_in(std::string_view text, bool (*is_program)(std::string_view name));

}  // namespace fabricvet::import
