#pragma once

// What terminals, web pages and Markdown add to a line.

#include <string>

namespace fabricvet::import {

/// Drops colour codes and other control characters, and resolves tabs, HTML entities and <br>.
void remove_escapes(std::string& text);

struct Markup {
  bool rule = false;     ///< The line is the rule under a table's heading, and stands for no line at all.
  bool starred = false;  ///< As Line::starred.
};

/// Drops fences, backticks, table bars and asterisks.
Markup remove_markdown(std::string& text);

}  // namespace fabricvet::import
