#pragma once

// What a capture of a terminal adds to a program's output.

#include <string>
#include <string_view>

namespace fabricvet::input {

/// The line without colour, cursor and title codes. Of the control characters, only tabs stay.
std::string without_terminal_codes(std::string_view line);

/// Whether the line is a shell's prompt, with or without a command, or a line that `script` adds.
bool is_prompt(std::string_view line);

}  // namespace fabricvet::input
