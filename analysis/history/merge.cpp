#include "history/merge.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "history/latest.hpp"
#include "model/error.hpp"

namespace fabricvet::history {
namespace {

/// The later run's would drop terms without a word, and the earlier run's its waivers.
std::string common_criteria(const std::vector<Input>& inputs) {
  const Input* first = nullptr;
  for (const Input& input : inputs) {
    if (input.head.criteria.empty()) continue;
    if (first == nullptr) first = &input;
    if (first->head.criteria == input.head.criteria) continue;
    throw UsageError(fmt::format("{} and {} were judged by different criteria. Choose the ones to use with --criteria.",
                                 first->name, input.name));
  }
  return first == nullptr ? "" : first->head.criteria;
}

/// What the runs add up to, apart from their tables.
class Summary {
 public:
  explicit Summary(bool has_network) : has_network_(has_network) {}

  /// Newest first.
  void add(const Run& run) {
    merged_.source = run.source;
    merged_.share_gpu = run.share_gpu;
    if (std::isfinite(run.duration_s)) merged_.duration_s = std::fmax(merged_.duration_s, 0) + run.duration_s;
    if (run.baseline.figures.size() > merged_.baseline.figures.size()) merged_.baseline = run.baseline;
    for (const char* key : {"backend_note", "slurm_partition", "job_script"}) {
      if (run.provenance.contains(key)) merged_.provenance.try_emplace(key, run.provenance.at(key));
    }
    note_soak(run);
    widest_ = std::max(widest_, run.inventory.nodes.size());
    // A merged result stands for the most thorough suite that one of its runs has been through whole. But a closer
    // look at a few nodes asks no more of the others than their acceptance.
    const bool accepts = !run.narrowed && (run.suite == Suite::acceptance || run.suite == Suite::full);
    const auto depth = static_cast<int>(std::ranges::find(kByDepth, run.suite) - kByDepth.begin());
    const Standing standing(run.suite != Suite::soak, !run.narrowed, run.retest_of.empty(),
                            accepts ? run.inventory.nodes.size() : 0, depth, run.every_case);
    if (!standing_ || standing > *standing_) narrowings_.clear();
    if (standing_ && standing < *standing_) return;
    standing_ = standing;
    merged_.suite = run.suite;
    for (const char* key : {"command", "options"}) {  // For a retest, which takes its options from there.
      if (run.provenance.contains(key)) merged_.provenance["options"] = run.provenance.at(key);
    }
    merged_.narrowed = run.narrowed;
    merged_.every_case = run.every_case;
    if (run.suite == Suite::soak) merged_.soak_s = std::fmin(merged_.soak_s, run.soak_s);
    if (!run.narrowing.empty()) narrowings_.insert(run.narrowing);
  }

  Run finish(Latest& latest, std::vector<PastRun> history) {
    merged_.complete = true;  // What a run lacks is the judge's to tell, since another may have made up for it.
    merged_.narrowing = fmt::format("{}", fmt::join(narrowings_, " and "));
    for (const auto& [node, seconds] : soaked_) merged_.soaked.push_back({node, seconds});
    merged_.history = std::move(history);
    latest.finish(merged_);
    if (widest_ == 1 && merged_.inventory.nodes.size() > 1 && merged_.source != Source::imported) {
      merged_.narrowed = true;
      merged_.narrowing += merged_.narrowing.empty() ? "one node at a time" : ", one node at a time";
    }
    return std::move(merged_);
  }

 private:
  using Standing = std::tuple<bool, bool, bool, std::size_t, int, bool>;

  void note_soak(const Run& run) {
    const judge::Places places = names_.places_of(run.inventory);
    std::set<judge::PlaceId> void_at;
    for (auto& [place, identity] : judge::identities_in(run.inventory, places)) {
      if (judge::is_another(parts_.try_emplace(place, identity).first->second, identity))
        void_at.insert(names_.node_of(place));
    }
    for (const Loss& loss : run.losses) void_at.insert(names_.node_of(places.ranks[loss.rank]));
    for (std::size_t node = 0; run.suite == Suite::soak && node < places.nodes.size(); ++node) {
      double& longest = soaked_[run.inventory.nodes[node].name];
      // A soak of some tests, or of one node by itself, has left links unloaded.
      if (!void_at.contains(places.nodes[node]) && !run.narrowed && (places.nodes.size() > 1 || !has_network_))
        longest = std::fmax(longest, run.duration_s);
    }
  }

  static constexpr std::array kByDepth{Suite::soak, Suite::quick, Suite::compare, Suite::full, Suite::acceptance};

  bool has_network_;
  Run merged_;
  std::optional<Standing> standing_;
  std::set<std::string> narrowings_;
  std::size_t widest_ = 0;
  judge::Register names_;
  std::map<judge::PlaceId, judge::Identity> parts_;  ///< As the latest run has them.
  std::map<std::string, double> soaked_;
};

}  // namespace

Run merge(const std::vector<Input>& inputs, const std::optional<std::string>& criteria) {
  require_alike(inputs);
  const std::string terms = criteria ? *criteria : common_criteria(inputs);
  std::vector<PastRun> runs = timeline_of(inputs);
  Run merged;
  if (runs.size() == 1) {
    merged = runs.front().read();
  } else {
    const std::string& nodes = runs.front().nodes;
    Summary summary(nodes.find_first_of("[,") != std::string::npos ||
                    std::ranges::count(runs, nodes, &PastRun::nodes) < std::ssize(runs));
    Latest latest(std::ranges::all_of(runs, [](const PastRun& run) { return run.suite == name_of(Suite::soak); }));
    for (auto past = runs.rbegin(); past != runs.rend(); ++past) {
      Run run = past->read();
      summary.add(run);
      latest.add(std::move(run));
    }
    merged = summary.finish(latest, std::move(runs));
  }
  merged.criteria = terms;
  return merged;
}

}  // namespace fabricvet::history
