#include "history/diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "history/latest.hpp"
#include "judge/history/arrears.hpp"
#include "judge/history/standing.hpp"
#include "judge/remark.hpp"
#include "judge/thresholds.hpp"
#include "model/units.hpp"

namespace fabricvet::history {
namespace {

judge::Criteria criteria_of(const Run& run) {
  return judge::parse_criteria(run.criteria, "the criteria in the results file");
}

bool is_alarm(const Finding& finding) { return finding.severity > Severity::info; }

bool is_same_fault(const Finding& a, const Finding& b) {
  return judge::is_same_symptom(a, b) && judge::share_a_part(a, b);
}

/// What the old criteria make of the cluster as it is now, with the nodes that the new run lacks as they were.
std::vector<Finding> findings_by_old_criteria(const Run& before, const Run& after) {
  if (!after.history.empty()) return judge::judge(after, criteria_of(before)).verdict.findings;
  Run both{.source = after.source,
           .suite = after.suite,
           .complete = true,
           .share_gpu = after.share_gpu,
           .narrowed = after.narrowed,
           .duration_s = after.duration_s,
           .soak_s = after.soak_s};
  Latest latest(after.suite == Suite::soak);
  latest.add(after);
  latest.add(before);
  both.history.resize(2);
  latest.finish(both);
  both.history.clear();
  return judge::judge(both, criteria_of(before)).verdict.findings;
}

void compare_findings(const Side& before, const Side& after, Difference& difference) {
  judge::Ledger ledger;
  const Verdict then = judge::judge_with(*before.run, criteria_of(*before.run), ledger).verdict;
  const Verdict now = judge::judge(*after.run, criteria_of(*after.run)).verdict;
  difference.before = then.decision;
  difference.after = now.decision;
  for (const PastRun& past : after.runs) {
    if (std::ranges::count(before.runs, past.id, &PastRun::id) > 0) continue;
    const bool is_merged = !after.run->history.empty();
    // In a merged file the order is known. Otherwise the user has said which is new.
    ledger.settle(is_merged ? past.read() : *after.run, now.findings, after.run->inventory,
                  is_merged ? &past : nullptr);
  }
  for (const Finding& finding : now.findings) {
    const auto was = [&](const Finding& old) { return is_alarm(old) && is_same_fault(old, finding); };
    if (is_alarm(finding))
      (std::ranges::any_of(then.findings, was) ? difference.remaining : difference.added).push_back(finding);
  }
  const std::size_t shown_again = difference.remaining.size();
  std::optional<std::vector<Finding>> of_both;
  for (const Finding& old : then.findings) {
    if (!is_alarm(old)) continue;
    const auto is_this = [&](const Finding& other) { return is_alarm(other) && is_same_fault(old, other); };
    if (std::ranges::any_of(now.findings, is_this)) continue;
    if (judge::is_of_inventory(old)) {
      if (!of_both) of_both = findings_by_old_criteria(*before.run, *after.run);
      const bool stands = std::ranges::any_of(*of_both, is_this);
      Finding& told = (stands ? difference.remaining : difference.fixed).emplace_back(old);
      if (stands) judge::add_remark(told, "It is still so, though the new run's nodes or criteria do not show it.");
      continue;
    }
    const auto entry = std::ranges::find_if(
        ledger.entries(), [&](const judge::Entry& each) { return each.finding && is_same_fault(*each.finding, old); });
    if (entry == ledger.entries().end()) {
      difference.fixed.push_back(old);
    } else {
      difference.remaining.push_back(judge::as_standing(ledger.names(), *entry));
      difference.remaining.back().severity = old.severity;
    }
  }
  difference.uncleared = difference.remaining.size() - shown_again;
}

/// A part with what can change about it.
struct Listing {
  Change place;
  judge::Identity identity;
  std::vector<std::pair<const char*, std::string>> versions;
};

std::map<judge::Place, Listing> listings_of(const Inventory& inventory) {
  std::map<judge::Place, Listing> parts;
  for (const Node& node : inventory.nodes) {
    parts[{node.name}] = {{.part = PartKind::node, .node = node.name},
                          judge::identity_of(node),
                          {{"driver", node.driver},
                           {"cuda", node.cuda},
                           {"nccl", node.nccl},
                           {"kernel", node.kernel},
                           {"bios", node.bios}}};
  }
  for (const Rank& rank : inventory.ranks) {
    const std::string& node = inventory.nodes[rank.node].name;
    parts[{node, rank.gpu}] = {
        {.part = PartKind::gpu, .node = node, .gpu = rank.gpu}, judge::identity_of(rank), {{"vbios", rank.vbios}}};
  }
  for (const Nic& nic : inventory.nics) {
    const std::string& node = inventory.nodes[nic.node].name;
    parts[{node, -1, nic.place()}] = {{.part = PartKind::nic, .node = node, .gpu = nic.gpu, .nic = nic.name},
                                      judge::identity_of(nic),
                                      {{"nic_firmware", nic.firmware}}};
  }
  return parts;
}

void compare_parts(const Inventory& before, const Inventory& after, std::vector<Change>& changes) {
  const auto then = listings_of(before);
  const auto now = listings_of(after);
  const auto add = [&](const Listing& part, ChangeKind kind, const char* what = "", std::string from = {},
                       std::string to = {}) {
    Change& change = changes.emplace_back(part.place);
    change.kind = kind;
    change.what = what;
    change.before = std::move(from);
    change.after = std::move(to);
  };
  // A node that one run lacks stands for all its parts.
  const auto is_only_in = [](const judge::Place& place, const auto& other) {
    return !other.contains(place) && (place == judge::Place{place.node} || other.contains({place.node}));
  };
  for (const auto& [place, part] : then) {
    if (is_only_in(place, now)) add(part, ChangeKind::gone);
  }
  for (const auto& [place, part] : now) {
    if (is_only_in(place, then)) add(part, ChangeKind::added);
    if (!then.contains(place)) continue;
    const Listing& old = then.at(place);
    if (judge::is_another(old.identity, part.identity)) {
      add(part, ChangeKind::replaced, "identity", judge::telling_number(old.identity, part.identity),
          judge::telling_number(part.identity, old.identity));
    }
    for (std::size_t i = 0; i < part.versions.size(); ++i) {
      const std::string& from = old.versions[i].second;
      const auto& [what, to] = part.versions[i];
      if (!from.empty() && !to.empty() && from != to) add(part, ChangeKind::version, what, from, to);
    }
  }
}

void compare_speeds(const Run& before, const Run& after, Difference& difference) {
  if ((before.suite == Suite::soak) != (after.suite == Suite::soak)) return;  // A soak loads all links at once.
  const std::vector<Case> earlier = telling_cases(before);
  std::vector<Case> cases = telling_cases(after);
  std::erase_if(cases, [&](const Case& what) { return std::ranges::count(earlier, what) == 0; });
  const std::vector<Speed> then = speeds_in(before, cases);
  std::map<std::tuple<std::string, int, PartKind>, Change> largest;
  const auto size_of = [](const Change& change) { return std::abs(std::log(change.ratio())); };
  for (const Speed& now : speeds_in(after, cases)) {
    const auto old = std::ranges::lower_bound(then, now.gauge, {}, &Speed::gauge);
    if (old == then.end() || old->gauge != now.gauge || old->what != now.what) continue;
    ++difference.speeds_compared;
    const Gauge& gauge = now.gauge;
    const Change change{ChangeKind::speed,
                        gauge.part,
                        gauge.node,
                        gauge.gpu,
                        gauge.nic,
                        fmt::format("{}: {}", gauge.way, name_of_case(now.what, after.suite == Suite::soak)),
                        format_figure(old->gbps),
                        format_figure(now.gbps),
                        old->gbps,
                        now.gbps};
    if (std::abs(change.ratio() - 1) < judge::thresholds::kLeastChange) continue;
    Change& known = largest.try_emplace({gauge.node, gauge.gpu, gauge.part}, change).first->second;
    const bool tells_port = known.nic.empty() != change.nic.empty();
    if (tells_port ? known.nic.empty() : size_of(change) > size_of(known)) known = change;
  }
  const auto first = std::ssize(difference.changes);
  for (auto& [part, change] : largest) difference.changes.push_back(std::move(change));
  std::ranges::stable_sort(difference.changes.begin() + first, difference.changes.end(), std::greater<>(), size_of);
}

}  // namespace

Difference difference_of(const Side& before, const Side& after) {
  Difference difference{.source = after.run->source};
  compare_findings(before, after, difference);
  compare_parts(before.run->inventory, after.run->inventory, difference.changes);
  std::ranges::stable_sort(difference.changes, {}, &Change::kind);
  compare_speeds(*before.run, *after.run, difference);
  return difference;
}

}  // namespace fabricvet::history
