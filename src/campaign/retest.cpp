#include "campaign/retest.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "judge/history/debts.hpp"
#include "judge/history/norms.hpp"
#include "judge/judge.hpp"
#include "model/error.hpp"
#include "model/hostlist.hpp"

namespace fabricvet::campaign {
namespace {

/// All pairs take a round for each node, where sampled pairs take the same few at any size.
constexpr std::size_t kMostNodesForAllPairs = 32;

/// What the planner makes that case from, if it does not make it of its own accord.
std::optional<Case> as_planned(Case what) {
  if (what.load == Load::background) return std::nullopt;
  if (takes_every_path(what)) what.duplex = false;
  what.queue_pairs = -1;
  return what;
}

std::vector<std::string> owing_nodes(const Retest& retest) {
  std::vector<std::string> nodes;
  for (const auto& [node, tests] : retest.owed) nodes.push_back(node);
  return nodes;
}

}  // namespace

EarlierRun::EarlierRun(const Run& earlier, const judge::Criteria& criteria, std::string name, bool soak)
    : name_(std::move(name)),
      source_(earlier.source),
      share_gpu_(earlier.share_gpu),
      soak_(soak),
      criteria_(earlier.criteria),
      baseline_(earlier.baseline),
      inventory_(earlier.inventory),
      norms_(judge::norms_of(judge::RunIndex(earlier, criteria))),
      retest_(judge::judge(earlier, criteria).verdict.retest) {
  for (const Task& task : earlier.plan) {
    if (task.attempt == 0 && task.round >= 0 && !judge::needs_same_job(task.what) &&
        !judge::is_from_soak(earlier, task))
      all_cases_.insert(task.what);
  }
  if (!retest_.owed.empty() || (soak_ && !retest_.to_soak.empty())) return;
  throw UsageError(
      retest_.to_soak.empty()
          ? fmt::format("{} has no part to retest: no part failed, had a warning or was left untested.", name_)
          : fmt::format("only a soak can clear the open findings in {}. Add --suite soak.", name_));
}

void EarlierRun::hand_down(Run& run) const {
  if (run.source != source_ || run.share_gpu != share_gpu_) {
    throw UsageError(fmt::format("{} holds a {} run{}, which this job cannot retest.", name_, name_of(source_),
                                 share_gpu_ ? " with --share-gpu" : ""));
  }
  run.retest_of = name_;
  run.narrowed = true;
  run.every_case = false;
  run.narrowing = "--retest " + shell_quoted(name_);
  run.norms = norms_;
  if (run.criteria.empty()) run.criteria = criteria_;
  if (run.baseline.name.empty()) run.baseline = baseline_;
}

void EarlierRun::hand_down_fabric(Inventory& job) const { judge::adopt_fabric(inventory_, job); }

bool EarlierRun::has_new_parts(const Inventory& job) const {
  judge::Register names;
  const auto before = judge::identities_in(inventory_, names.places_of(inventory_));
  return std::ranges::any_of(judge::identities_in(job, names.places_of(job)), [&](const auto& part) {
    const auto known = before.find(part.first);
    return known == before.end() ? names.place(part.first).port.empty() : judge::is_another(known->second, part.second);
  });
}

void EarlierRun::narrow(const Inventory& job, plan::Request& request) const {
  std::set<Test> tests;
  bool owes = false;
  bool all = has_new_parts(job);
  for (const Node& node : job.nodes) {
    const auto owed = retest_.owed.find(node.name);
    owes = owes || owed != retest_.owed.end() || (soak_ && std::ranges::count(retest_.to_soak, node.name) > 0);
    if (owed == retest_.owed.end()) continue;
    tests.insert(owed->second.begin(), owed->second.end());
    all = all || owed->second.empty();
  }
  if (!owes) {
    throw UsageError(fmt::format(
        "this job has none of the nodes that need a retest in {}. Run it on {}, with healthy nodes as partners.", name_,
        compress_hostlist(retest_.owed.empty() ? retest_.to_soak : owing_nodes(retest_))));
  }
  if (soak_) return;
  std::set<Case> cases;
  for (const std::set<Case>* some : {&retest_.cases, &all_cases_}) {
    for (const Case& what : *some) {
      const std::optional<Case> planned = as_planned(what);
      if (planned && (all || tests.contains(what.test))) cases.insert(*planned);
    }
  }
  request.cases.assign(cases.begin(), cases.end());
  request.all_node_pairs = request.all_node_pairs || (retest_.pairs && job.nodes.size() <= kMostNodesForAllPairs);
}

std::string EarlierRun::shortcomings_of(const Inventory& job) const {
  std::vector<std::string> absent = owing_nodes(retest_);
  const std::size_t owing = absent.size();
  std::erase_if(absent, [&](const std::string& name) { return std::ranges::count(job.nodes, name, &Node::name) > 0; });
  std::string text;
  if (soak_) return text;
  if (!absent.empty())
    text = fmt::format("This job leaves out {}, which {} also lists for a retest.", compress_hostlist(absent), name_);
  if (job.nodes.size() == owing - absent.size() && !retest_.partners.empty()) {
    text += fmt::format("{}It has no node that passed, such as {}, to pair the others with.", text.empty() ? "" : " ",
                        retest_.partners.front());
  }
  return text;
}

}  // namespace fabricvet::campaign
