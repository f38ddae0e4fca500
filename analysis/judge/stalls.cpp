// Links that stood still and went on. Stalls that overlap in time are one event, which is put on the smallest parts
// that explain it.

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "judge/rules.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

using Stalls = std::vector<Stall>;

/// A part with its nodes, and for one inside a node its ranks.
struct StalledPart {
  PartKind kind = PartKind::cluster;
  std::vector<int> nodes;
  std::vector<int> ranks;

  auto operator<=>(const StalledPart&) const = default;
};

std::vector<Stalls> overlapping(Stalls stalls) {
  std::sort(stalls.begin(), stalls.end(), [](const Stall& a, const Stall& b) { return a.at_s < b.at_s; });
  std::vector<Stalls> events;
  double end_s = 0;
  for (const Stall& stall : stalls) {
    if (events.empty() || stall.at_s > end_s) {
      events.emplace_back();
      end_s = stall.at_s;
    }
    events.back().push_back(stall);
    end_s = std::max(end_s, stall.at_s + stall.seconds);
  }
  return events;
}

/// Moves the stalls that fit from one list to the end of another.
void move_stalls(Stalls& from, Stalls& to, auto&& fits) {
  const auto first = std::stable_partition(from.begin(), from.end(), [&](const Stall& stall) { return !fits(stall); });
  to.insert(to.end(), first, from.end());
  from.erase(first, from.end());
}

class StallSorter {
 public:
  explicit StallSorter(const Docket& docket) : docket_(&docket) {}

  std::map<StalledPart, Stalls> sort(Stalls stalls) {
    // With fewer cores than ranks, the scheduler can hold up anything inside a node.
    std::erase_if(stalls, [&](const Stall& stall) { return !crosses(stall) && docket_->crowded(node(stall.src)); });
    Stalls of_pairs;
    for (Stalls& event : overlapping(std::move(stalls))) {
      if (is_everywhere(event)) {
        move_stalls(event, parts_[{}], [](const Stall&) { return true; });
        continue;
      }
      take_inside_nodes(event);
      take_hubs(event);
      of_pairs.insert(of_pairs.end(), event.begin(), event.end());
    }
    // A port that flaps meets another partner each time.
    for (auto& [part, own] : parts_) {
      if (part.kind != PartKind::nic) continue;
      move_stalls(of_pairs, own, [&, hub = part.nodes.front()](const Stall& stall) { return touches(stall, hub); });
    }
    take_hubs(of_pairs);
    for (const Stall& stall : of_pairs) {
      const int a = node(stall.src);
      const int b = node(stall.dst);
      parts_[{PartKind::pair, {std::min(a, b), std::max(a, b)}}].push_back(stall);
    }
    return std::move(parts_);
  }

 private:
  [[nodiscard]] int node(int rank) const { return docket_->layout().node_of(rank); }
  [[nodiscard]] bool crosses(const Stall& stall) const { return node(stall.src) != node(stall.dst); }
  [[nodiscard]] bool touches(const Stall& stall, int hub) const {
    return node(stall.src) == hub || node(stall.dst) == hub;
  }

  [[nodiscard]] bool is_everywhere(const Stalls& event) const {
    std::set<int> nodes;
    for (const Stall& stall : event) nodes.insert({node(stall.src), node(stall.dst)});
    const auto in_all = [&](int hub) {
      return std::all_of(event.begin(), event.end(), [&](const Stall& stall) { return touches(stall, hub); });
    };
    return 10 * std::ssize(nodes) >= 9 * docket_->layout().nodes() && !in_all(node(event.front().src)) &&
           !in_all(node(event.front().dst));
  }

  [[nodiscard]] StalledPart part_inside(int index, const Stalls& stalls) const {
    std::vector<int> shared{stalls.front().src};
    if (stalls.front().dst != shared.front()) shared.push_back(stalls.front().dst);
    std::set<Test> tests;
    for (const Stall& stall : stalls) {
      std::erase_if(shared, [&](int rank) { return stall.control || (rank != stall.src && rank != stall.dst); });
      tests.insert(stall.test);
    }
    std::sort(shared.begin(), shared.end());
    if (shared.empty()) return {PartKind::node, {index}};
    if (shared.size() == 2) return {PartKind::pair, {index, index}, shared};
    if (tests == std::set{Test::host}) return {PartKind::pcie, {index}, shared};
    const bool nvlink =
        tests == std::set{Test::p2p} && docket_->over_nvlink({.src = stalls.front().src, .dst = stalls.front().dst});
    return {nvlink ? PartKind::nvlink : PartKind::gpu, {index}, shared};
  }

  /// A GPU or a node that stands still holds up its transfers to other nodes too.
  void take_inside_nodes(Stalls& event) {
    std::map<int, Stalls> inside;
    for (const Stall& stall : event) {
      if (!crosses(stall)) inside[node(stall.src)].push_back(stall);
    }
    for (const auto& entry : inside) {
      const StalledPart part = part_inside(entry.first, entry.second);
      move_stalls(event, parts_[part], [&](const Stall& stall) {
        if (!crosses(stall) || part.ranks.empty()) return touches(stall, entry.first);
        const auto is_end = [&](int rank) { return rank == stall.src || rank == stall.dst; };
        return std::any_of(part.ranks.begin(), part.ranks.end(), is_end);
      });
    }
  }

  /// Takes out the stalls of each node that has two partners or more, the one with most first.
  void take_hubs(Stalls& stalls) {
    while (!stalls.empty()) {
      std::map<int, std::set<int>> partners;
      for (const Stall& stall : stalls) {
        partners[node(stall.src)].insert(node(stall.dst));
        partners[node(stall.dst)].insert(node(stall.src));
      }
      const auto hub = std::max_element(partners.begin(), partners.end(),
                                        [](const auto& a, const auto& b) { return a.second.size() < b.second.size(); });
      if (hub->second.size() < 2) return;
      move_stalls(stalls, parts_[{PartKind::nic, {hub->first}}],
                  [&](const Stall& stall) { return touches(stall, hub->first); });
    }
  }

  const Docket* docket_;
  std::map<StalledPart, Stalls> parts_;
};

/// Fills in the finding's nodes and GPUs, and names the part.
std::string place_stalls(Finding& finding, const StalledPart& part, const Stalls& stalls, const Docket& docket) {
  for (const int node : part.nodes) finding.nodes.push_back(docket.inventory().nodes[node].name);
  if (part.kind == PartKind::cluster) return "Nearly every node at once";
  const auto end_on = [&](const Stall& stall, int node) {
    return docket.layout().node_of(stall.src) == node ? stall.src : stall.dst;
  };
  std::vector<int> ranks = part.ranks;
  if (part.kind == PartKind::nic) {
    std::set<int> ends;
    for (const Stall& stall : stalls) {
      if (!stall.control) ends.insert(end_on(stall, part.nodes.front()));
    }
    ranks.assign(ends.begin(), ends.end());
  } else if (part.kind == PartKind::pair && ranks.empty()) {
    for (const int node : part.nodes) ranks.push_back(end_on(stalls.front(), node));
  }
  for (const int rank : ranks) finding.gpus.push_back(docket.rank(rank).gpu);
  std::string where = ranks.empty() ? finding.nodes.front() : name_of_ranks(docket, ranks);
  switch (part.kind) {
    case PartKind::nic: return "The network at " + where;
    case PartKind::pcie: return "The PCIe link of " + where;
    case PartKind::nvlink: return "NVLink at " + where;
    case PartKind::pair:
      if (part.ranks.empty()) return fmt::format("The path between {} and {}", finding.nodes[0], finding.nodes[1]);
      return fmt::format("The link between {} and {}", name_of_ranks(docket, {ranks[0]}),
                         name_of_ranks(docket, {ranks[1]}));
    default: return where;
  }
}

const char* stall_action(const StalledPart& part) {
  if (part.kind == PartKind::cluster)
    return "Read the logs of the switches and the subnet manager for those times, and check that the job was not "
           "suspended.";
  if (part.kind == PartKind::nic)
    return "Read the port's and the switch's logs for those times; clean or swap the cable and optics.";
  if (part.kind == PartKind::pair && part.ranks.empty())
    return "Read the logs of both ports, and of the switches between them, for those times. Drain neither node for "
           "this alone.";
  return "Read the node's kernel log for Xid, AER and link messages at those times.";
}

}  // namespace

void check_stalls(const Docket& docket, std::vector<Finding>& findings) {
  constexpr std::size_t kEventsShown = 12;
  for (const auto& [part, stalls] : StallSorter(docket).sort(docket.run().stalls)) {
    Finding finding{.severity = docket.is_soak() ? Severity::fail : Severity::warn,
                    .code = "stall",
                    .part = part.kind,
                    .measured = 0,
                    .unit = "s",
                    .action = stall_action(part)};
    const std::string subject = place_stalls(finding, part, stalls, docket);
    const std::vector<Stalls> events = overlapping(stalls);
    for (const Stalls& event : events) {
      double seconds = 0;
      for (const Stall& stall : event) seconds = std::max(seconds, stall.at_s + stall.seconds - event.front().at_s);
      finding.measured = std::max(finding.measured, seconds);
      if (finding.evidence.size() == kEventsShown) continue;
      finding.evidence.push_back(
          fmt::format("For {}, from {}.", format_seconds(seconds), name_of_moment(docket.run(), event.front().at_s)));
    }
    if (events.size() > kEventsShown)
      finding.evidence.push_back(fmt::format("The results file lists {} more.", events.size() - kEventsShown));
    finding.summary = fmt::format("{} stalled {}, for {}{}.", subject,
                                  events.size() == 1 ? "once" : counted(std::ssize(events), "time"),
                                  events.size() == 1 ? "" : "up to ", format_seconds(finding.measured));
    findings.push_back(std::move(finding));
  }
}

}  // namespace fabricvet::judge
