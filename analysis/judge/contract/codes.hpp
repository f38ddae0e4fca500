#pragma once

#include <span>
#include <string_view>

namespace fabricvet::judge {

/// The code of every finding that can be a warning or a failure. Criteria may name only these, so that a slip of the
/// pen is refused rather than ignored.
std::span<const std::string_view> finding_codes();

}  // namespace fabricvet::judge
