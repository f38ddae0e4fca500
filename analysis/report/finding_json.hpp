#pragma once

#include <nlohmann/json.hpp>
#include <vector>

#include "model/verdict.hpp"

namespace fabricvet::report {

/// The `findings` of every command's JSON.
nlohmann::ordered_json json_of_findings(const std::vector<Finding>& findings);

}  // namespace fabricvet::report
