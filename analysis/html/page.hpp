#pragma once

#include <string>

#include "judge/criteria.hpp"
#include "model/run.hpp"

namespace fabricvet::html {

/// Judges the run and returns its report, a page that needs no other file. `name` is that of the results file.
std::string page_of(const Run& run, const judge::Criteria& criteria, const std::string& name);

}  // namespace fabricvet::html
