#pragma once

// What launchers, log collectors and mail programs put before a line.

#include <optional>
#include <string>
#include <string_view>

namespace fabricvet::import {

/// Takes quote marks, timestamps and launchers' tags off the front, and trims. Returns the tag's rank, if any.
std::optional<std::int64_t> take_prefixes(std::string_view& text);

/// A name before a line: "node01: ", a container's "worker-1 | ", or "[pod/worker-1/main] ".
struct Label {
  std::string_view name;
  std::string_view rest;
  bool is_host = false;
};

/// What may be a label. Whether it is one, only the lines around it can tell.
std::optional<Label> label_of(std::string_view text);

/// A row of figures without the tags and timestamps inside it. nccl-tests may itself end a whole row with the time.
std::string without_inner_tags(std::string_view row, bool whole);

}  // namespace fabricvet::import
