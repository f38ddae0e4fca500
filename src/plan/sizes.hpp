#pragma once

#include <cstdint>
#include <vector>

#include "plan/request.hpp"

namespace fabricvet::plan {

/// The user's sizes, else the suite's for this case, smallest first.
std::vector<std::int64_t> sizes_for(const Case& what, const Request& request, bool crosses_nodes);

/// Whether the sizes are the compare suite's sweep, which few pairs run in full.
bool is_swept(const Request& request);

}  // namespace fabricvet::plan
