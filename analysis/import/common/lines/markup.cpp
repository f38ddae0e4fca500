#include "import/common/lines/markup.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "import/common/lines/shapes.hpp"
#include "model/names.hpp"

namespace fabricvet::import {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 22> kHtml{
    {{"&gt;", ">"},  {"&lt;", "<"},   {"&amp;", "&"},  {"&quot;", "\""}, {"&nbsp;", " "}, {"&#160;", " "},
     {"&#39;", "'"}, {"&#x27;", "'"}, {"&apos;", "'"}, {"&#34;", "\""},  {"&#35;", "#"},  {"<br>", " "},
     {"<br/>", " "}, {"<br />", " "}, {"<pre>", ""},   {"</pre>", ""},   {"<code>", ""},  {"</code>", ""},
     {"<b>", ""},    {"</b>", ""},    {"<p>", ""},     {"</p>", ""}}};

/// Takes what follows an escape character: a colour or cursor code, a window title, or a choice of character set.
void take_terminal_code(std::string_view& rest) {
  std::size_t last = 0;
  if (rest.starts_with('[')) {
    last = rest.find_first_not_of("0123456789;:?", 1);
  } else if (rest.starts_with(']')) {
    last = rest.find_first_of("\a\\");
  } else if (rest.starts_with('(')) {
    last = 1;
  }
  rest.remove_prefix(last < rest.size() ? last + 1 : rest.size());
}

bool may_begin_escape(unsigned char c) { return c < ' ' || c == 0x7f || c == '&' || c == '<' || c == '^'; }

}  // namespace

void remove_escapes(std::string& text) {
  if (std::none_of(text.begin(), text.end(), [](char c) { return may_begin_escape(c); })) return;
  std::string plain;
  for (std::string_view rest = text; !rest.empty();) {
    const char c = rest.front();
    if (c == '\x1b' || rest.starts_with("^[[")) {
      rest.remove_prefix(c == '^' ? 2 : 1);
      take_terminal_code(rest);
      continue;
    }
    if (c == '&' || c == '<') {
      const auto* found =
          std::find_if(kHtml.begin(), kHtml.end(), [&](const auto& entry) { return rest.starts_with(entry.first); });
      if (found != kHtml.end()) {
        plain += found->second;
        rest.remove_prefix(found->first.size());
        continue;
      }
    }
    if (c == '\t') plain += ' ';
    if (static_cast<unsigned char>(c) >= ' ' && c != '\x7f') plain += c;
    rest.remove_prefix(1);
  }
  text = std::move(plain);
}

Markup remove_markdown(std::string& text) {
  Markup found;
  if (std::none_of(text.begin(), text.end(),
                   [](char c) { return c == '`' || c == '*' || c == '|' || c == '~' || c == '\\'; })) {
    return found;
  }
  if (text.starts_with("```") || text.starts_with("~~~")) {
    // A fence may name a language, or have the log's first line directly after it.
    const auto after = text.find_first_not_of("`~ ");
    if (after == std::string::npos || (is_any_letter(text[after]) && text.find(' ', after) == std::string::npos))
      text.clear();
  }
  found.rule = text.find('|') != std::string::npos && text.find('-') != std::string::npos &&
               text.find_first_not_of("|-:+ ") == std::string::npos;
  const auto star = text.find('*');
  found.starred = star != std::string::npos && star > 0 && is_decimal(text[star - 1]);
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const char next = text[i + 1];
    if (c == '\\' && next == '\\') {
      plain.append(2, text[i++]);
    } else if (c == '`' || c == '*') {
      if (!plain.empty() && is_decimal(plain.back()) && is_decimal(next)) plain += ' ';
    } else if (c != '\\' || std::string_view("_#[]*<>|").find(next) == std::string_view::npos) {
      plain += c == '|' ? ' ' : c;
    }
  }
  text = trim(plain);
  return found;
}

}  // namespace fabricvet::import
