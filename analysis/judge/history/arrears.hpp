#pragma once

// A ledger's debts for people, and as the next job.

#include <string>
#include <vector>

#include "judge/history/ledger.hpp"

namespace fabricvet::judge {

/// "node03 GPU 5".
std::string name_of_place(const Place& place);
/// "net nccl alone, 256 MiB, from node03 GPU 5".
std::string name_of_trial(const Register& names, const Trial& trial);

/// The entry's finding, with a remark on where it is from and on what would clear it.
Finding as_standing(const Register& names, const Entry& entry);
/// Where it has none: a phrase for Verdict::gaps.
std::string as_gap(const Register& names, const Entry& entry);

/// The job that could clear the failures, warnings and gaps, on the cluster as the run shows it.
Retest retest_for(const Ledger& ledger, const Run& run);

}  // namespace fabricvet::judge
