// Latency while other nodes load the fabric, in the manner of GPCNeT.

#include <algorithm>
#include <set>

#include "plan/families.hpp"
#include "plan/sizes.hpp"

namespace fabricvet::plan {
namespace {

constexpr std::size_t kPairsPerVictim = 5;
constexpr int kExchangePartners = 4;  // Of each node, spread over the job. More would only split the same load finer.
constexpr int kIncastNodes = 8;

/// From and to, for the all-to-all and the incasts.
std::set<std::pair<int, int>> background_flows(const std::vector<int>& nodes) {
  const int count = static_cast<int>(nodes.size());
  const int incasts = (count + kIncastNodes - 1) / kIncastNodes;
  std::set<std::pair<int, int>> flows;
  for (int i = 0; i < count; ++i) {
    for (int step = 1; step <= kExchangePartners; ++step)
      flows.emplace(nodes[i], nodes[(i + (step * count + kExchangePartners) / (kExchangePartners + 1)) % count]);
    flows.emplace(nodes[i], nodes[i % incasts * (count / incasts)]);
  }
  std::erase_if(flows, [](const auto& flow) { return flow.first == flow.second; });
  return flows;
}

}  // namespace

void add_congestion_rounds(const Context& context, const std::vector<Case>& cases, RoundWriter& out) {
  if (cases.empty() || context.layout.nodes() < 4) return;
  const Matching pairs = node_matchings(context, Engine::verbs).at(context.request.suite == Suite::quick ? 0 : 1);
  Matching victims;
  std::vector<int> others;
  std::set<int> taken;
  for (std::size_t i = 0; i < pairs.size(); i += kPairsPerVictim) {
    victims.push_back(pairs[i]);
    taken.insert({pairs[i].a, pairs[i].b});
  }
  for (int node = 0; node < context.layout.nodes(); ++node) {
    if (!taken.contains(node)) others.push_back(node);
  }
  for (Case what : cases) {
    const topology::Rails& rails = context.rails.of(what.engine);
    Case load = what;
    load.op = Op::copy;
    load.load = Load::background;
    load.bytes = kMiB;
    what.bytes = sizes_for(what, context.request, true).front();
    out.next_block();
    const auto add = [&](std::size_t step, const Case& each, int from, int to, int rail) {
      if (const std::optional<Task> task = net_task(context, each, from, to, rail)) out.add(step, *task);
    };
    for (int rail = 0; rail < rails.count(); ++rail) {
      for (const auto& [from, to] : background_flows(others)) add(1, load, from, to, rail);
      if (rails.ordinal(rail) > 0) continue;  // A rank can answer only one ping-pong at a time.
      Case quiet = what;
      quiet.load = Load::alone;
      // The other way round than the test of latency, whose rows these would otherwise repeat.
      for (const Pair& pair : victims) add(0, quiet, pair.b, pair.a, rail);
      for (const Pair& pair : victims) add(1, what, pair.b, pair.a, rail);
    }
  }
}

}  // namespace fabricvet::plan
