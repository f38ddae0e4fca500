#pragma once

#include <optional>
#include <vector>

#include "plan/context.hpp"
#include "plan/schedule.hpp"

namespace fabricvet::plan {

// Each lays out the chosen cases of one test on the ranks. The rounds are not numbered yet, and some may be empty.

/// host, staging, local, and the latencies of one GPU.
void add_one_gpu_rounds(const Context& context, const std::vector<Case>& cases, RoundWriter& out);
/// p2p, and the latencies of a pair.
void add_pair_rounds(const Context& context, const std::vector<Case>& cases, RoundWriter& out);
void add_rack_rounds(const Context& context, const std::vector<Case>& cases, RoundWriter& out);
void add_loopback_rounds(const Context& context, const std::vector<Case>& cases, RoundWriter& out);
/// The cases are all of verbs, or all of libraries.
void add_net_rounds(const Context& context, const std::vector<Case>& cases, RoundWriter& out);
void add_congestion_rounds(const Context& context, const std::vector<Case>& cases, RoundWriter& out);
void add_collective_rounds(const Context& context, const std::vector<Case>& cases, RoundWriter& out);

/// The pairs of nodes that the request samples for an engine.
std::vector<Matching> node_matchings(const Context& context, Engine engine);

/// Where NCCL would go by NVLink inside racks: matchings that give each node up to so many partners in other racks.
/// None if it would not, or if there is only one rack.
std::vector<Matching> matchings_across_racks(const Context& context, int partners);

/// A transfer between two nodes on one rail, as the request has it; none if they do not share the rail.
std::optional<Task> net_task(const Context& context, const Case& what, int from, int to, int rail);

/// The pairs in groups, in each of which no two cross the same leaf's uplinks on any one rail. Those that cross none
/// are in the first.
std::vector<Matching> apart_on_uplinks(const Context& context, Engine engine, const Matching& pairs);

/// Loads the uplinks further with a case that has run on these pairs: over every path on RoCE, and for the first
/// matching between rails that are on different leaves.
void add_uplink_rounds(const Context& context, Case what, const Matching& pairs, bool is_first, RoundWriter& out);

/// One small transfer on the first rail of each pair of one matching. On one node, a loopback.
Round net_scouting_round(const Context& context, Engine engine);

}  // namespace fabricvet::plan
