#include "plan/axes.hpp"

#include <algorithm>

namespace fabricvet::plan {
namespace {

template <class Value>
bool holds(const std::vector<Value>& values, const Value& value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

/// The one list of the selectable axes.
void each_axis(auto&& visit) {
  visit(&Selection::scopes, &Case::scope);
  visit(&Selection::ops, &Case::op);
  visit(&Selection::engines, &Case::engine);
  visit(&Selection::initiators, &Case::initiator);
  visit(&Selection::loads, &Case::load);
}

}  // namespace

std::vector<Case> choose_cases(Test test, const Selection& meaningful, std::initializer_list<Selection> defaults,
                               const Selection& only) {
  std::vector<Case> cases;
  for (const Selection& usual : defaults) {
    std::vector<Case> product{Case{.test = test}};
    each_axis([&](auto list, auto member) {
      const auto& wanted = (only.*list).empty() ? usual.*list : only.*list;
      if (wanted.empty() && (meaningful.*list).empty()) return;
      std::vector<Case> longer;
      for (Case what : product) {
        for (const auto value : meaningful.*list) {
          what.*member = value;
          if (wanted.empty() || holds(wanted, value)) longer.push_back(what);
        }
      }
      product = std::move(longer);
    });
    for (const Case& what : product) {
      if (!holds(cases, what)) cases.push_back(what);
    }
  }
  return cases;
}

bool is_widened(const Request& request, Test test) {
  return request.suite != Suite::quick && holds(request.tests, test);
}

std::vector<Engine> copy_engines(Source backend) {
  if (backend == Source::cpu) return {Engine::cpu};
  return {Engine::ce, Engine::sm};
}

Engine library_engine(Source backend) { return backend == Source::cpu ? Engine::mpi : Engine::nccl; }

}  // namespace fabricvet::plan
