#pragma once

// What the lines of a log look like, as far as that must be known before a parser sees them.

#include <initializer_list>
#include <string_view>

namespace fabricvet::import {

constexpr bool is_decimal(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_any_letter(char c) { return is_small_letter(c) || (c >= 'A' && c <= 'Z'); }
constexpr bool is_alphanumeric(char c) { return is_decimal(c) || is_any_letter(c); }
constexpr bool is_host_character(char c) { return is_alphanumeric(c) || c == '-' || c == '_' || c == '.'; }

/// Takes a start of this shape off the text, or returns false and leaves it. In a shape, '9' is one to twenty digits,
/// '@' is a letter, '_' is one or more spaces, '$' is a space or the end, and all else stands for itself.
constexpr bool take_shape(std::string_view& text, std::string_view shape) {
  std::size_t at = 0;
  for (const char wanted : shape) {
    const std::size_t before = at;
    if (wanted == '9') {
      while (at < text.size() && at - before < 20 && is_decimal(text[at])) ++at;
    } else if (wanted == '_') {
      while (at < text.size() && text[at] == ' ') ++at;
    } else if (at == text.size()) {
      if (wanted == '$') continue;
    } else if (wanted == '@' ? is_any_letter(text[at]) : text[at] == (wanted == '$' ? ' ' : wanted)) {
      ++at;
    }
    if (at == before) return false;
  }
  text.remove_prefix(at);
  return true;
}

/// Whether the text starts with one of the shapes.
bool has_any_shape(std::string_view text, std::initializer_list<std::string_view> shapes);

/// Whether the word only names a tool, a test, or a kind of file, in any letter case.
bool is_tool_word(std::string_view word);

/// Whether a word that stands alone is more likely a host's name than prose, a file or a GPU model.
bool looks_like_host(std::string_view word);

/// The host of a line such as "node01" or clush's "node[01-04] (4)"; empty for any other line.
std::string_view lone_name(std::string_view text);

/// The host of a line that is only its name, or such as "Hostname: node01"; empty for any other line.
std::string_view host_announced(std::string_view text);

/// The line above and below a host's name in a banner.
bool is_dashes(std::string_view text);

}  // namespace fabricvet::import
