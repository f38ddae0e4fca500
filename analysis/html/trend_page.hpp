#pragma once

#include <string>

#include "history/trend.hpp"

namespace fabricvet::html {

/// One web page of plots, with no script and no need of a network.
std::string trend_page_of(const history::Trend& trend);

}  // namespace fabricvet::html
