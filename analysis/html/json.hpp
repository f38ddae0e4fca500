#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <string>

namespace fabricvet::html {

using Json = nlohmann::json;

/// Names come from other machines, and need not be valid UTF-8.
inline std::string text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// Four significant digits, or all whole ones, which keeps the page small.
inline double significant(double value) {
  if (value <= 0) return 0;
  const double scale = std::pow(10, std::fmax(0, 3 - std::floor(std::log10(value))));
  return std::round(value * scale) / scale;
}

/// Null for what is unknown.
inline Json rounded(double value) { return std::isfinite(value) ? Json(significant(value)) : Json(); }

}  // namespace fabricvet::html
