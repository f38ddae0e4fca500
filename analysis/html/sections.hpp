#pragma once

// A run reduced to what the page draws. page/data.js describes the shapes.

#include <cstddef>
#include <map>

#include "cabling/audit.hpp"
#include "html/columns.hpp"
#include "judge/history/ledger.hpp"
#include "judge/run_index.hpp"
#include "model/verdict.hpp"

namespace fabricvet::html {

struct Cases {
  Json list = Json::array();
  std::map<std::pair<Case, std::int32_t>, std::size_t> index;  ///< By case and compare::job_size.
};

/// Every case has a summary, and the main case of each test every part's figure. The others have those while the
/// columns stay within `budget_bytes`: first the cases of findings, then the largest size of each. None under
/// --share-gpu.
Cases cases_of(const judge::RunIndex& indexed, const Verdict& verdict, std::size_t budget_bytes, Columns& columns);

/// The decision, findings, gaps, requirements and waivers.
Json verdict_of(const Verdict& verdict);
/// The runs of a merged file.
Json history_of(const Run& run);
Json repairs_of(const std::vector<judge::Repair>& repairs);
/// Null unless the run was made to compare the library with raw copies, or is an import that has both.
Json comparison_of(const Run& run);

/// Switches, what joins them, and the faults of the cabling.
Json fabric_of(const judge::RunIndex& indexed, const Verdict& verdict, Columns& columns);
/// The same of a dump, with the names of its nodes.
Json fabric_of(const fabric::Description& dump, const cabling::Audit& audit, Columns& columns);

Json soak_of(const Run& run);
/// The runs of an import: the first of them, those with trouble before the others, and the count of all.
Json logs_of(const Run& run, const Verdict& verdict);
/// The tables of nodes, ranks and ports.
Json parts_of(const judge::RunIndex& indexed, Columns& columns);
/// Each property of the nodes and their parts, with the nodes that have each value.
Json properties_of(const Inventory& inventory);

}  // namespace fabricvet::html
