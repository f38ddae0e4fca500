// Many jobs that show the same are one finding, which says what they have in common: a node, a GPU's position, or
// settings.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "judge/checks/checks.hpp"
#include "judge/locate/locate.hpp"
#include "model/hostlist.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

constexpr std::size_t kJobsShown = 6;

/// The runs on the same nodes under the same settings.
struct LoggedJob {
  std::vector<Member> members;
  std::string_view settings;
  bool shows = false;
};
using Jobs = std::map<std::tuple<int, int, std::string_view>, LoggedJob>;

struct Trait {
  enum class Kind : std::uint8_t { none, node, position, settings };
  Kind kind = Kind::none;
  std::string_view name;

  auto operator<=>(const Trait&) const = default;
};

/// Some jobs, and how many of them show the symptom.
struct Share {
  int showing = 0;
  int jobs = 0;

  void count(const LoggedJob& job) {
    showing += int{job.shows};
    ++jobs;
  }
  /// The chance that as many jobs, drawn at random from all, would show it as often or more.
  [[nodiscard]] double chance_among(const Share& all) const {
    const auto ways = [](int of, int take) {
      return std::lgamma(of + 1) - std::lgamma(take + 1) - std::lgamma(of - take + 1);
    };
    double sum = 0;
    for (int drawn = showing; drawn <= std::min(jobs, all.showing); ++drawn)
      sum += std::exp(ways(all.showing, drawn) + ways(all.jobs - all.showing, jobs - drawn) - ways(all.jobs, jobs));
    return sum;
  }
};

Jobs::key_type job_of(const Log& log) { return {log.node, log.group, log.settings}; }

const char* symptom_of(std::string_view code) {
  if (code == "wrong-data") return "deliver wrong data";
  if (code == "run-died") return "did not finish";
  if (code == "log-unread") return "could not be read in full";
  return code == "sweep-hole" ? "have a dip in their size sweep" : "are slow";
}

/// The findings of one code, of jobs between nodes or else inside one.
class Symptom {
 public:
  Symptom(const Run& run, std::vector<Finding> findings) : run_(&run), open_(std::move(findings)) {
    const Log& example = run.logs[*open_.front().logs.begin()];
    in_node_ = example.node >= 0;
    std::multimap<int, Member> members;
    for (const Member& member : run.inventory.members) members.emplace(member.group, member);
    for (const Log& log : run.logs) {
      if (log.tool != example.tool || (log.node >= 0) != in_node_ || jobs_.contains(job_of(log))) continue;
      LoggedJob& job = jobs_[job_of(log)] = {.settings = log.settings};
      if (in_node_) job.members.push_back({.node = log.node});
      for (auto [each, end] = members.equal_range(log.group); each != end; ++each) job.members.push_back(each->second);
    }
    for (const Finding& finding : open_) {
      for (const int log : finding.logs) {
        if (const auto job = jobs_.find(job_of(run.logs[log])); job != jobs_.end()) job->second.shows = true;
      }
    }
  }

  void report(std::vector<Finding>& findings) && {
    while (const std::optional<Trait> trait = most_telling_trait()) join(*trait, findings);
    // Faults in several nodes are each their own. A hole is the library's choice of protocol.
    if (open_.size() >= thresholds::kRoutesForCommonCause && (!in_node_ || open_.front().code == "sweep-hole"))
      join({}, findings);
    std::move(open_.begin(), open_.end(), std::back_inserter(findings));
  }

 private:
  [[nodiscard]] std::set<Trait> traits_of(const LoggedJob& job) const {
    std::set<Trait> traits{{}};
    if (in_node_) return {{}, {Trait::Kind::settings, job.settings}};
    for (const Member& member : job.members) {
      traits.insert({Trait::Kind::node, run_->inventory.nodes[member.node].name});
      if (!member.pci.empty()) traits.insert({Trait::Kind::position, member.pci});
    }
    return traits;
  }

  [[nodiscard]] std::optional<Trait> most_telling_trait() const {
    std::map<Trait, Share> shares;
    for (const auto& [key, job] : jobs_) {
      for (const Trait& trait : traits_of(job)) shares[trait].count(job);
    }
    const Share all = shares[{}];
    std::optional<Trait> best;
    // Any of the other traits might have been the unlucky one.
    double least = thresholds::kCoincidence / static_cast<double>(std::max<std::size_t>(shares.size(), 3) - 2);
    for (const auto& [trait, share] : shares) {
      if (std::cmp_less(share.showing, thresholds::kRoutesForCommonCause) ||
          (in_node_ && !is_nearly_all(share.showing, share.jobs)))
        continue;
      if (const double chance = share.chance_among(all); chance < least)
        std::tie(best, least) = std::pair(trait, chance);
    }
    return best;
  }

  /// A line for the settings with which jobs show it more often, or less, than chance would have it.
  void add_settings(std::vector<std::string>& evidence) const {
    Share all;
    std::map<std::string_view, Share> shares;
    for (const auto& [key, job] : jobs_) {
      all.count(job);
      for (const std::string_view setting : split(job.settings, '\n')) shares[setting].count(job);
    }
    std::map<std::pair<int, int>, std::vector<std::string_view>> telling;
    for (const auto& [setting, with] : shares) {
      const Share without{all.showing - with.showing, all.jobs - with.jobs};
      if (!setting.empty() && std::min(with.chance_among(all), without.chance_among(all)) < thresholds::kChanceOverlap)
        telling[{with.showing, with.jobs}].push_back(setting);
    }
    for (const auto& [with, settings] : telling) {
      evidence.push_back(fmt::format("It depends on the settings: {} of {} with {}, and {} of the other {}.",
                                     with.first, counted(with.second, "job"), fmt::join(settings, " "),
                                     all.showing - with.first, all.jobs - with.second));
    }
  }

  /// Names the nodes of the jobs that have the trait and show the symptom; for a position, those that used it.
  void place(Finding& joint, const Trait& trait) const {
    Share share;
    std::map<std::string, int> showing;
    std::set<std::string> sound;
    for (const auto& [key, job] : jobs_) {
      if (!traits_of(job).contains(trait)) continue;
      share.count(job);
      for (const Member& member : job.members) {
        const std::string& node = run_->inventory.nodes[member.node].name;
        if (trait.kind == Trait::Kind::position ? member.pci != trait.name
                                                : trait.kind == Trait::Kind::node && node != trait.name)
          continue;
        job.shows ? ++showing[node] : sound.insert(node).second;
      }
    }
    for (const auto& [node, jobs] : showing) joint.nodes.push_back(node);
    std::erase_if(sound, [&](const std::string& node) { return showing.contains(node); });
    std::string which = fmt::format("on {}", counted(std::ssize(showing), "node"));
    if (trait.kind == Trait::Kind::node) which = fmt::format("with {}", trait.name);
    if (trait.kind == Trait::Kind::settings) which = "with the same settings";
    if (trait.kind == Trait::Kind::position) {
      which = fmt::format("that used the GPU at {} of {}", trait.name, compress_hostlist(joint.nodes));
      joint.part = PartKind::rail;
      joint.action = "Check that GPU's NIC in those nodes, and the switch that they share on its rail.";
      if (!sound.empty())
        joint.evidence.push_back(
            fmt::format("That GPU is normal in {}.", compress_hostlist({sound.begin(), sound.end()})));
    }
    const bool of_all = trait.kind == Trait::Kind::none || trait.kind == Trait::Kind::position;
    joint.summary = fmt::format("{} {}{} {}.", counted(share.showing, "job"), which,
                                of_all ? "" : fmt::format(", of {},", share.jobs), symptom_of(joint.code));
    if (trait.kind == Trait::Kind::none && !showing.empty()) {
      const auto most = std::max_element(showing.begin(), showing.end(),
                                         [](const auto& a, const auto& b) { return a.second < b.second; });
      joint.evidence.push_back(
          fmt::format("The logs have {} in all. The node in most of the affected jobs is {}, with {}.",
                      counted(share.jobs, "job"), most->first, most->second));
    }
  }

  void join(Trait trait, std::vector<Finding>& findings) {
    const std::string name(trait.name);  // It may lie in one of the jobs that are erased below.
    trait.name = name;
    const auto has_trait = [&](const LoggedJob& job) { return traits_of(job).contains(trait); };
    const auto own = std::stable_partition(open_.begin(), open_.end(), [&](const Finding& finding) {
      return std::any_of(finding.logs.begin(), finding.logs.end(), [&](int log) {
        const auto job = jobs_.find(job_of(run_->logs[log]));
        return job != jobs_.end() && !has_trait(job->second);
      });
    });
    if (own != open_.end()) {
      Finding joint = *own;
      joint.part = PartKind::cluster;
      joint.nodes = joint.nics = joint.evidence = joint.alternatives = {};
      joint.gpus.clear();
      if (joint.basis != Basis::hardware || joint.severity == Severity::fail)
        joint.action =
            "Drain no node for this alone. Compare the settings, NCCL and the network plugin with those of the other "
            "jobs, then look at the fabric's routing.";
      place(joint, trait);
      if (joint.code.starts_with("slow-")) joint.code = fmt::format("slow-{}", name_of(joint.part));
      // Speeds that most of the fleet shares in point at none of it.
      if (joint.basis != Basis::hardware && joint.part == PartKind::cluster &&
          2 * joint.nodes.size() > run_->inventory.nodes.size())
        joint.nodes.clear();
      add_settings(joint.evidence);
      for (const Finding& each :
           std::span(own, open_.end()).first(std::min<std::size_t>(open_.end() - own, kJobsShown))) {
        const Log& log = run_->logs[*each.logs.begin()];
        joint.evidence.push_back(each.row < 0 ? each.evidence.front()
                                              : fmt::format("{}, line {}: {}", log.file, log.line, each.summary));
      }
      findings.push_back(std::move(joint));
    }
    open_.erase(own, open_.end());
    std::erase_if(jobs_, [&](const auto& each) { return has_trait(each.second); });
  }

  const Run* run_;
  std::vector<Finding> open_;  ///< Worst first.
  Jobs jobs_;
  bool in_node_ = false;
};

}  // namespace

void join_common_causes(const Run& run, std::vector<Finding>& findings) {
  std::map<std::tuple<std::string, Tool, bool>, std::vector<Finding>> symptoms;
  std::vector<Finding> others;
  for (Finding& finding : findings) {
    const Log* log = finding.logs.empty() || finding.nodes.empty() ? nullptr : &run.logs[*finding.logs.begin()];
    // What jobs between nodes have pinned on one of them is located already.
    const bool located =
        log == nullptr || (log->node < 0 && lies_in_nodes(finding)) || finding.basis == Basis::criteria;
    (located ? others : symptoms[{finding.code, log->tool, log->node >= 0}]).push_back(std::move(finding));
  }
  findings = std::move(others);
  for (auto& [key, alike] : symptoms) Symptom(run, std::move(alike)).report(findings);
}

}  // namespace fabricvet::judge
