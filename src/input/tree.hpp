#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace fabricvet::input {

/// A parsed document. An alias shares the tree of its anchor.
struct Tree {
  enum class Kind : std::uint8_t { nothing, scalar, list, map };

  Kind kind = Kind::nothing;
  int line = 1;
  std::string text;
  std::vector<std::shared_ptr<const Tree>> children;  ///< A map's keys and values take turns.
  std::size_t values = 1;                             ///< With every alias expanded.
  std::size_t bytes = 0;                              ///< Of all its scalars, likewise.
};

[[noreturn]] void refuse_at(const std::string& file, int line, std::string_view cause);

/// The start of a user's text, fit for a one-line message.
std::string excerpt(std::string_view text);

}  // namespace fabricvet::input
