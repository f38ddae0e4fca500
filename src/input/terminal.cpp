#include "input/terminal.hpp"

namespace fabricvet::input {
namespace {

/// The index of the last character of the code that follows an escape character.
std::size_t end_of_code(std::string_view code) {
  if (code.starts_with('[')) return code.find_first_not_of("0123456789;:?", 1);
  if (code.starts_with(']')) return code.find_first_of("\a\\");
  return code.starts_with('(') ? 1 : 0;
}

}  // namespace

std::string without_terminal_codes(std::string_view line) {
  std::string plain;
  plain.reserve(line.size());
  while (!line.empty()) {
    const auto byte = static_cast<unsigned char>(line.front());
    line.remove_prefix(1);
    if (byte == 0x1b) {
      const std::size_t last = end_of_code(line);
      line.remove_prefix(last < line.size() ? last + 1 : line.size());
    } else if (byte == 0xc2 && !line.empty() && static_cast<unsigned char>(line.front()) < 0xa0) {
      line.remove_prefix(1);  // Terminals obey U+0080 to U+009F too.
    } else if (byte == '\t' || (byte >= ' ' && byte != 0x7f)) {
      plain += static_cast<char>(byte);
    }
  }
  return plain;
}

bool is_prompt(std::string_view line) {
  if (line == "$" || line.starts_with("$ ") || line.starts_with("[sudo] ")) return true;
  if (line.starts_with("Script started on ") || line.starts_with("Script done on ")) return true;
  // "[root@head ~]# " or "admin@head:~$ ", perhaps after "(venv) ".
  if (line.starts_with('(') && line.find(") ") < line.find('@')) line.remove_prefix(line.find(") ") + 2);
  const std::string_view word = line.substr(0, line.starts_with('[') ? line.find(']') + 2 : line.find(' '));
  return word.find('@') != std::string_view::npos && word.find_first_of("\",;\t") == std::string_view::npos &&
         (word.ends_with('#') || word.ends_with('$') || word.ends_with('>'));
}

}  // namespace fabricvet::input
