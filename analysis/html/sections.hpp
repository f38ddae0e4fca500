#pragma once

// A run reduced to what the page draws. page/data.js describes the shapes.

#include <cmath>
#include <cstddef>
#include <map>
#include <nlohmann/json.hpp>

#include "judge/run_index.hpp"
#include "model/verdict.hpp"

namespace fabricvet::html {

using Json = nlohmann::json;

/// Names come from other machines, and need not be valid UTF-8.
inline std::string text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// Four significant digits, or all whole ones, which keeps the page small. Null for what is unknown.
inline Json rounded(double value) {
  if (!std::isfinite(value)) return nullptr;
  if (value <= 0) return 0;
  const double scale = std::pow(10, std::fmax(0, 3 - std::floor(std::log10(value))));
  return std::round(value * scale) / scale;
}

struct Cases {
  Json list = Json::array();
  std::map<std::pair<Case, std::int32_t>, std::size_t> index;  ///< By case and compare::job_size.
};

/// Every case has a summary. Each part's figure is added while `budget_bytes` last: first for the cases that findings
/// point to, then for the largest size of each. None under --share-gpu.
Cases cases_of(const judge::RunIndex& indexed, const Verdict& verdict, std::size_t budget_bytes);

Json soak_of(const Run& run);
/// The runs of an import: the first of them, those with trouble before the others, and the count of all.
Json logs_of(const Run& run);
Json nodes_of(const judge::RunIndex& indexed);
/// Each property of the nodes and their parts, with the nodes that have each value.
Json properties_of(const Inventory& inventory);

}  // namespace fabricvet::html
