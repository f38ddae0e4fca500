#include "plan/axes.hpp"

namespace fabricvet::plan {
namespace {

template <class Value>
bool does_not_apply(Value value) {
  if constexpr (Named<Value>) return name_of(value).empty();
  return false;
}

}  // namespace

std::vector<Case> product(Test test, const Selection& values) {
  std::vector<Case> cases{Case{.test = test}};
  each_axis([&](const char*, auto list, auto member) {
    if ((values.*list).empty()) return;
    std::vector<Case> longer;
    for (Case what : cases) {
      for (const auto value : values.*list) {
        what.*member = static_cast<std::remove_reference_t<decltype(what.*member)>>(value);
        longer.push_back(what);
      }
    }
    cases = std::move(longer);
  });
  return cases;
}

bool is_selected(const Case& what, const Selection& only) {
  bool fits = true;
  each_axis([&](const char* name, auto list, auto member) {
    // A choice of thread counts keeps the cases that have none: they are what the threads are compared with.
    const bool unthreaded = std::string_view(name) == "threads" && what.threads < 0;
    if (!(only.*list).empty() && !unthreaded && !holds(only.*list, what.*member)) fits = false;
  });
  return fits;
}

bool is_usual(const Case& what, const Selection& usual, const Selection& only) {
  bool fits = true;
  each_axis([&](const char*, auto list, auto member) {
    if (!(only.*list).empty() || (usual.*list).empty() || does_not_apply(what.*member)) return;
    if (!holds(usual.*list, what.*member)) fits = false;
  });
  return fits;
}

bool adds_a_value(const Case& what, const std::vector<Case>& chosen, const Selection& only) {
  bool adds = false;
  each_axis([&](const char*, auto list, auto member) {
    // A flag at 0, or the near NUMA node, is what every case has anyway.
    const bool neutral = !Named<std::remove_cvref_t<decltype(what.*member)>> && what.*member == Case{}.*member;
    if ((only.*list).empty() || neutral) return;
    if (std::none_of(chosen.begin(), chosen.end(), [&](const Case& other) { return other.*member == what.*member; }))
      adds = true;
  });
  return adds;
}

}  // namespace fabricvet::plan
