#pragma once

#include <initializer_list>
#include <vector>

#include "plan/request.hpp"

namespace fabricvet::plan {

/// The cases of one test, without route, memory or size, in order and each once.
///
/// `meaningful` holds every value that the test has on each axis; an empty list is an axis that it lacks. Each of
/// `defaults` stands for the product of its lists, after the user's selection has replaced them; there an empty list
/// means all values. Values come in the order of `meaningful`.
std::vector<Case> choose_cases(Test test, const Selection& meaningful, std::initializer_list<Selection> defaults,
                               const Selection& only);

/// Whether the user asked for this test by name, and so gets more of its cases than the suite has room for.
bool is_widened(const Request& request, Test test);

/// What copies inside a node, the plainest first.
std::vector<Engine> copy_engines(Source backend);

/// What runs collectives, and crosses the network by default.
Engine library_engine(Source backend);

}  // namespace fabricvet::plan
