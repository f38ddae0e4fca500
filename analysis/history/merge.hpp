#pragma once

#include <optional>
#include <string>
#include <vector>

#include "history/timeline.hpp"

namespace fabricvet::history {

/// The runs as one, with themselves as its history; a single run stays as it is. It judges nothing, and holds one run
/// at a time. Without `criteria`, those of the inputs hold. Throws UsageError if the inputs do not belong together,
/// have different criteria, or cannot be read.
Run merge(const std::vector<Input>& inputs, const std::optional<std::string>& criteria);

}  // namespace fabricvet::history
