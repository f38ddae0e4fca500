#pragma once

#include <string>
#include <vector>

#include "plan/request.hpp"

namespace fabricvet::plan {

/// The rounds in the order in which they run, with Task::round numbered from 0.
///
/// No round is empty, its tasks have one test and engine, and no two of them share a rank, except in a duplex
/// transfer, a ring shift or a fan, or on two ports of one GPU. They also have one size, except where nodes of unequal
/// rank counts round a collective's size differently. A library's net rounds with the same partners are adjacent. A
/// soak is the exception: its plan is one cycle of rounds that each load all links (see SoakPlan).
///
/// Throws UsageError, with the reason, if the request selects nothing or more than kMostTasks tasks.
std::vector<Round> make_plan(const Inventory& inventory, const Request& request);

struct AxisValues {
  std::string option;  ///< As on the command line, without the dashes.
  std::vector<std::string> values;
};

/// The axes that a test has on either backend.
std::vector<AxisValues> axes_of(Test test);

/// Short rounds that show how fast the network is for the library and for verbs, as far as a default size of the plan
/// depends on that.
std::vector<Round> scouting_rounds(const Inventory& inventory, const Request& request);

/// Sets Request::net_gbps and Request::verbs_gbps to the median rate of the rows that are ok, or NaN.
void learn_from_scouting(const std::vector<Measurement>& rows, Request& request);

/// Why a verbs task cannot use GPU memory; empty if it can.
std::string why_not_from_gpu(const Inventory& inventory, const Task& task);

/// Why this machine cannot run a planned task; empty if it can. Such a task is recorded as skipped.
std::string why_skipped(const Inventory& inventory, Source backend, const Task& task);

}  // namespace fabricvet::plan
