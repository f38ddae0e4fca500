#pragma once

// Each rule adds the faults that it finds.

#include <span>
#include <vector>

#include "cabling/fault.hpp"
#include "fabric/description.hpp"
#include "fabric/switches.hpp"

namespace fabricvet::cabling {

using Cables = std::span<const Cable>;

/// The cable's host, or else its lower switch, as `at`, and the other end as `found`.
Work work_on(const Cable& cable, const fabric::Switches& switches);

/// Rates and states. `planned` has, for each cable, its entry in the plan or null; it is empty without a plan.
void check_links(Cables cables, const fabric::Switches& switches, std::span<const Cable* const> planned,
                 Faults& faults);
void check_loops(Cables cables, const fabric::Switches& switches, Faults& faults);
void check_uplinks(const fabric::Switches& switches, Faults& faults);
/// Missing ports, and ports off their rails.
void check_nodes(Cables cables, Faults& faults);

/// Returns, for each cable, whether it shares a port with another.
std::vector<bool> check_conflicts(Cables plan, Faults& faults);

struct PlanMatch {
  std::vector<const Cable*> planned;  ///< As check_links takes it.
  std::vector<Cable> mended;          ///< The dump as it will be once the faults against the plan are mended.
  std::int64_t outside = 0;           ///< Cables in a part of the fabric that the plan does not deal with.
};

PlanMatch compare_with_plan(const fabric::Description& dump, const fabric::Switches& switches,
                            const fabric::Description& plan, Faults& faults);

/// All the rules that need no plan, as far as the cables' source allows. The result is sorted.
Faults faults_without_plan(Cables cables, const fabric::Switches& switches);

}  // namespace fabricvet::cabling
