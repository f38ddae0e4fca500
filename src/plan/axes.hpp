#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "plan/request.hpp"

namespace fabricvet::plan {

template <class Value>
bool holds(const std::vector<Value>& values, const std::type_identity_t<Value>& value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

/// The one list of the selectable axes, with their options' names. Cases are ordered by the earlier ones first.
void each_axis(auto&& visit) {
  visit("numa", &Selection::numas, &Case::numa);
  visit("duplex", &Selection::duplex, &Case::duplex);
  visit("scope", &Selection::scopes, &Case::scope);
  visit("op", &Selection::ops, &Case::op);
  visit("engine", &Selection::engines, &Case::engine);
  visit("initiator", &Selection::initiators, &Case::initiator);
  visit("route", &Selection::routes, &Case::route);
  visit("memory", &Selection::memories, &Case::memory);
  visit("load", &Selection::loads, &Case::load);
  visit("threads", &Selection::threads, &Case::threads);
  visit("dtype", &Selection::dtypes, &Case::dtype);
  visit("redop", &Selection::redops, &Case::redop);
  visit("buffers", &Selection::buffers, &Case::buffers);
  visit("in-place", &Selection::in_place, &Case::in_place);
  visit("graph", &Selection::graph, &Case::graph);
}

/// Every combination of the listed values. An axis with an empty list does not apply.
std::vector<Case> product(Test test, const Selection& values);

/// Whether the case has one of the selected values on each axis that has any.
bool is_selected(const Case& what, const Selection& only);

/// Whether a suite's default admits the case. It says nothing on the axes that the user selected or the case lacks,
/// and an empty list admits all values.
bool is_usual(const Case& what, const Selection& usual, const Selection& only);

/// Whether the case has a selected value that none of `chosen` has.
bool adds_a_value(const Case& what, const std::vector<Case>& chosen, const Selection& only);

}  // namespace fabricvet::plan
