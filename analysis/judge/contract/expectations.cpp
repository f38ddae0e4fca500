// The inventory and the plan against the criteria's `expect`.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "judge/checks/checks.hpp"
#include "judge/contract/contract.hpp"
#include "judge/contract/tally.hpp"
#include "model/hostlist.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

void add_tests_by_node(const Run& run, std::map<std::string, std::set<Test>>& tested) {
  const Layout layout(run.inventory);
  std::vector<std::set<Test>> at_node(run.inventory.nodes.size());
  for (const Measurement& row : run.measurements) {
    const Task& task = row.task;
    if (row.status == Status::skipped || task.round < 0 || task.what.route == Route::loopback) continue;
    for (const int rank : layout.members(task)) at_node[layout.node_of(rank)].insert(task.what.test);
  }
  for (std::size_t node = 0; node < at_node.size(); ++node) tested[run.inventory.nodes[node].name].merge(at_node[node]);
}

/// By node: how long it has been soaked.
std::vector<double> seconds_soaked(const Run& run) {
  const bool is_one_soak = run.suite == Suite::soak && run.history.empty() && !run.narrowed;
  std::vector<double> seconds(run.inventory.nodes.size(), is_one_soak ? std::fmax(run.duration_s, 0) : 0);
  for (const Loss& loss : run.losses) seconds[run.inventory.ranks[loss.rank].node] = 0;
  std::map<std::string_view, double> of_merged;
  for (const Soaked& each : run.soaked) of_merged[each.node] = each.seconds;
  for (std::size_t node = 0; node < seconds.size(); ++node)
    seconds[node] = std::fmax(seconds[node], of_merged[run.inventory.nodes[node].name]);
  return seconds;
}

/// Holds the nodes that one term is for against it.
class ExpectationHolder {
 public:
  ExpectationHolder(const RunIndex& index, const Expectation& term, Verdict& verdict)
      : index_(&index), term_(&term), verdict_(&verdict), held_(index.inventory().nodes.size()) {
    const Criteria& criteria = index.criteria();
    for (std::size_t node = 0; node < held_.size(); ++node) {
      const auto has_node = [&](const Term& each) {
        return is_in_group(criteria, each, index.inventory().nodes[node]);
      };
      // A group's key replaces the same key outside the groups, but for the number of all nodes.
      const auto replaces = [&](const Expectation& other) {
        return other.group >= 0 && other.key == term.key && other.role == term.role && has_node(other);
      };
      const bool replaced =
          term.group < 0 && term.key != ExpectKey::nodes && std::ranges::any_of(criteria.expectations, replaces);
      held_[node] = has_node(term) && !replaced;
      if (held_[node]) nodes_.push_back(static_cast<int>(node));
    }
  }

  [[nodiscard]] TermTally hold() const {
    switch (term_->key) {
      case ExpectKey::nodes: return count_nodes();
      case ExpectKey::gpus_per_node: return count_gpus();
      case ExpectKey::nics_per_node:
      case ExpectKey::nic_gbit:
      case ExpectKey::ports: return hold_ports();
      case ExpectKey::gpu_model: return hold_models();
      case ExpectKey::oversubscription: return hold_uplinks();
      case ExpectKey::soak: return hold_soak();
      case ExpectKey::tests: return hold_tests();
      default: return hold_versions();
    }
  }

 private:
  [[nodiscard]] const std::string& name_at(int node) const { return index_->inventory().nodes[node].name; }

  [[nodiscard]] TermTally tally(std::string required, std::string unit = "") const {
    return {index_->criteria(), *term_, std::move(required), std::move(unit)};
  }

  [[nodiscard]] Finding unmet(PartKind part, std::string summary, const char* unit = "") const {
    return {.severity = Severity::fail,
            .code = "unmet-expectation",
            .part = part,
            .basis = Basis::criteria,
            .unit = unit,
            .summary = std::move(summary),
            .action = "Find what is missing or different, or correct the criteria's `expect`.",
            .term = term_->text};
  }

  [[nodiscard]] TermTally count_nodes() const {
    const auto count = static_cast<double>(nodes_.size());
    const std::string found = counted(std::ssize(nodes_), "node");
    TermTally result = tally(fmt::format("exactly {:g} nodes", term_->value), "nodes");
    result.add(count == term_->value, 0, count, [&] { return std::pair(found, "the job"); });
    if (count == term_->value) return result;
    const std::string of_group =
        term_->group < 0 ? "" : " of the group " + index_->criteria().groups[term_->group].name;
    Finding& finding = verdict_->findings.emplace_back(
        unmet(PartKind::cluster,
              fmt::format("The job has {}{}, and the criteria expect {:g}.", found, of_group, term_->value), "nodes"));
    finding.measured = count;
    finding.expected = term_->value;
    return result;
  }

  [[nodiscard]] TermTally count_gpus() const {
    TermTally result = tally(fmt::format("exactly {:g} GPUs", term_->value), "GPUs");
    Sightings odd(*index_, unmet(PartKind::node, "the number of GPUs is not what the criteria expect.", "GPUs"));
    for (const int node : nodes_) {
      const std::vector<int>& ranks = index_->layout().on_node(node);
      std::set<std::string> uuids;
      for (const int rank : ranks) uuids.insert(index_->rank(rank).uuid);
      const auto count = static_cast<int>(index_->run().share_gpu ? uuids.size() : ranks.size());
      result.add(count == term_->value, -std::abs(count - term_->value), count,
                 [&] { return std::pair(counted(count, "GPU"), name_at(node)); });
      if (count != term_->value) odd.add(node, -1, fmt::format("The job has {} there.", count), count, term_->value);
    }
    odd.report(verdict_->findings);
    return result;
  }

  /// By node. Where a node has RDMA ports, those of the fabric are its NICs; without any, all that are up count.
  [[nodiscard]] std::vector<std::vector<const Nic*>> ports_up() const {
    const topology::Machine& machine = index_->machine();
    std::vector<bool> has_rdma(held_.size());
    for (const Nic& nic : index_->inventory().nics)
      has_rdma[nic.node] = has_rdma[nic.node] || (nic.rdma && machine.role_of(nic) != PortRole::nvswitch);
    std::vector<std::vector<const Nic*>> ports(held_.size());
    for (const Nic& nic : index_->inventory().nics) {
      const bool counts = term_->key == ExpectKey::ports
                              ? machine.role_of(nic) == term_->role
                              : !has_rdma[nic.node] || (nic.rdma && machine.role_of(nic) == PortRole::fabric);
      if (counts && nic.state == "up") ports[nic.node].push_back(&nic);
    }
    return ports;
  }

  /// With a count, so many ports must be up at the rate. Without, each that is up must have it, and one must be up.
  [[nodiscard]] TermTally hold_ports() const {
    const bool by_rate = term_->key == ExpectKey::nic_gbit || term_->value < 0;
    const double gbit = term_->key == ExpectKey::nic_gbit ? term_->value : term_->gbit;
    const std::string which =
        fmt::format("{}{}", term_->role == PortRole::other ? "outside the fabric" : "of the fabric",
                    gbit > 0 && !by_rate ? fmt::format(" at {:g} Gb/s or more", gbit) : "");
    TermTally result = by_rate ? tally(fmt::format("at least {:g} Gb/s", gbit), "Gb/s")
                               : tally(fmt::format("at least {:g} ports {}", term_->value, which), "NICs");
    if (!index_->has_plan() && term_->value != 0) {
      result.lack("the logs do not show the NICs that the criteria expect");
      return result;
    }
    Sightings few(*index_, unmet(PartKind::node, "fewer NICs are up than the criteria expect.", "NICs"));
    Sightings slow(*index_, unmet(PartKind::nic, "a port has a lower rate than the criteria expect.", "Gb/s"));
    const bool count_is_stated =
        term_->key == ExpectKey::nic_gbit && std::ranges::any_of(index_->criteria().expectations, [&](auto& other) {
          return other.key == ExpectKey::nics_per_node && other.group == term_->group;
        });
    const std::vector<std::vector<const Nic*>> ports = ports_up();
    for (const int node : nodes_) {
      const auto count = static_cast<int>(std::ranges::count_if(
          ports[node], [&](const Nic* nic) { return by_rate || gbit < 0 || nic->rate_gbit >= gbit; }));
      const double least = by_rate ? (count_is_stated ? 0 : 1) : term_->value;
      if (count < least) few.add(node, -1, fmt::format("{} {} are up.", count, which), count, least);
      if (count < least || !by_rate)
        result.add(count >= least, count, count, [&] { return std::pair(counted(count, "port"), name_at(node)); });
      for (const Nic* nic : ports[node]) {
        if (by_rate && (term_->key == ExpectKey::ports || index_->machine().role_of(*nic) == PortRole::fabric))
          hold_rate(*nic, gbit, result, slow);
      }
    }
    few.report(verdict_->findings);
    slow.report(verdict_->findings);
    return result;
  }

  void hold_rate(const Nic& nic, double gbit, TermTally& result, Sightings& slow) const {
    const bool known = nic.rate_gbit > 0;
    const double rate = known ? nic.rate_gbit : kUnknown;
    result.add(rate >= gbit, nic.rate_gbit, rate, [&] {
      return std::pair(known ? fmt::format("{} Gb/s", nic.rate_gbit) : "no rate", name_at(nic.node) + " " + nic.name);
    });
    if (rate >= gbit) return;
    slow.add(nic, known ? fmt::format("{} runs at {} Gb/s.", nic.name, nic.rate_gbit) : nic.name + " shows no rate.",
             rate, gbit);
  }

  [[nodiscard]] TermTally hold_models() const {
    const std::string& model = term_->names.front();
    TermTally result = tally(model);
    Sightings others(*index_, unmet(PartKind::gpu, fmt::format("the GPU model is not {}.", model)));
    for (const Rank& rank : index_->inventory().ranks) {
      if (!held_[rank.node]) continue;
      if (!index_->has_plan() && rank.model.empty()) {
        result.lack("the logs do not name every GPU's model, which the criteria expect");
        continue;
      }
      const bool met = lowercase(rank.model).find(lowercase(model)) != std::string::npos;
      result.add(met, 0, kUnknown, [&] {
        return std::pair(rank.model.empty() ? "no GPU" : rank.model,
                         fmt::format("{} GPU {}", name_at(rank.node), rank.gpu));
      });
      if (!met) others.add(rank.node, rank.gpu, fmt::format("GPU {} is '{}'.", rank.gpu, rank.model));
    }
    others.report(verdict_->findings);
    return result;
  }

  [[nodiscard]] TermTally hold_versions() const {
    const ExpectKey key = term_->key;
    const std::string wanted = fmt::format("{}{}", fmt::join(term_->names, " or "), term_->or_later ? " or later" : "");
    TermTally result = tally(wanted);
    const PartKind part = key == ExpectKey::vbios  ? PartKind::gpu
                          : key > ExpectKey::vbios ? PartKind::nic
                                                   : PartKind::node;
    Sightings others(*index_,
                     unmet(part, fmt::format("{} is not {}, which the criteria expect.", name_of(key), wanted)));
    std::string earliest;
    double margin = 0;
    // Returns the evidence if the version is another.
    const auto look = [&](const std::string& version, const std::string& place) -> std::optional<std::string> {
      if (version.empty()) {
        result.lack(fmt::format("the {} version that the criteria expect is not known for {}", name_of(key), place));
        return std::nullopt;
      }
      const bool met = std::ranges::any_of(term_->names, [&](const std::string& each) {
        return term_->or_later ? compare_versions(version, each) >= 0 : compare_versions(version, each) == 0;
      });
      if (earliest.empty() || compare_versions(version, earliest) < 0) {
        earliest = version;
        --margin;
      }
      result.add(met, version == earliest ? margin : 0, kUnknown, [&] { return std::pair(version, place); });
      return met ? std::nullopt : std::optional(fmt::format("{} has {}.", place, version));
    };
    for (const int node : nodes_) {
      const Node& own = index_->inventory().nodes[node];
      const std::array versions{&own.driver, &own.cuda, &own.nccl, &own.kernel, &own.bios};
      if (part == PartKind::node) {
        const auto evidence = look(*versions.at(static_cast<int>(key) - static_cast<int>(ExpectKey::driver)), own.name);
        if (evidence) others.add(node, -1, *evidence);
      }
      for (const int rank : part == PartKind::gpu ? index_->layout().on_node(node) : std::vector<int>()) {
        if (const auto evidence = look(index_->rank(rank).vbios, name_of_rank(index_->inventory(), rank)))
          others.add(node, index_->rank(rank).gpu, *evidence);
      }
    }
    for (const Nic& nic : index_->inventory().nics) {
      if (part != PartKind::nic || !held_[nic.node] || index_->machine().role_of(nic) != PortRole::fabric) continue;
      if (const auto evidence = look(nic.firmware, name_at(nic.node) + " " + nic.name)) others.add(nic, *evidence);
    }
    others.report(verdict_->findings);
    return result;
  }

  /// The ratio is an allowance: the fabric's own rules judge by it, and this tells what they found.
  [[nodiscard]] TermTally hold_uplinks() const {
    TermTally result = tally(fmt::format("the uplinks' rate at {:g}:1", term_->value), "GB/s");
    std::set<std::string> failed;
    for (Finding& finding : verdict_->findings) {
      const bool of_uplinks =
          finding.code == "oversubscribed" || finding.code == "slow-switch" || finding.code == "slow-spine";
      if (finding.severity != Severity::fail || !of_uplinks) continue;
      failed.insert(finding.leaf);
      if (finding.term.empty()) finding.term = term_->text;
    }
    for (const UplinkRate& rate : verdict_->uplinks) {
      result.add(!failed.contains("") && !failed.contains(rate.leaf), rate.gbps / rate.design_gbps, rate.gbps, [&] {
        return std::pair(fmt::format("{} of {} GB/s", format_figure(rate.gbps), format_figure(rate.design_gbps)),
                         rate.leaf);
      });
    }
    if (verdict_->uplinks.empty()) result.lack("no load between leaves was measured");
    return result;
  }

  [[nodiscard]] std::string list_of(const std::vector<int>& nodes) const {
    std::vector<std::string> names;
    names.reserve(nodes.size());
    for (const int node : nodes) names.push_back(name_at(node));
    return fmt::format("{:.200}", compress_hostlist(std::move(names)));
  }

  // A soak or a test that is still to be run is no fault of the cluster's, so these two are never unmet.

  [[nodiscard]] TermTally hold_soak() const {
    TermTally result = tally("at least " + format_seconds(term_->value), "s");
    const std::vector<double> soaked = seconds_soaked(index_->run());
    std::vector<int> lacking;
    for (const int node : nodes_) {
      if (soaked[node] < term_->value) lacking.push_back(node);
      if (soaked[node] > 0)
        result.add(true, soaked[node], soaked[node],
                   [&] { return std::pair(format_seconds(soaked[node]), name_at(node)); });
    }
    if (!lacking.empty()) {
      result.lack(fmt::format("the soak of {} that the criteria expect has not been run on {}",
                              format_seconds(term_->value), list_of(lacking)));
    }
    return result;
  }

  [[nodiscard]] TermTally hold_tests() const {
    TermTally result = tally("each of them on each node");
    std::map<std::string, std::set<Test>> tested;
    add_tests_by_node(index_->run(), tested);
    const auto tests_at = [&](int node) -> const std::set<Test>& {
      return tested[index_->inventory().nodes[node].name];
    };
    const auto has_all = [&](int node) {
      return std::ranges::all_of(term_->tests, [&](Test test) { return tests_at(node).contains(test); });
    };
    // A merged file may have no figure left of a node whose partners have all been retested.
    for (const PastRun& past : index_->run().history) {
      if (!std::ranges::all_of(nodes_, has_all)) add_tests_by_node(past.read(), tested);
    }
    std::set<std::string_view> missing;
    std::vector<int> lacking;
    for (const int node : nodes_) {
      int count = 0;
      for (const Test test : term_->tests) {
        if (tests_at(node).contains(test)) {
          ++count;
        } else {
          missing.insert(name_of(test));
        }
      }
      if (count < std::ssize(term_->tests)) lacking.push_back(node);
      result.add(true, count, count, [&] {
        return std::pair(fmt::format("{} of {}", count, counted(std::ssize(term_->tests), "test")), name_at(node));
      });
    }
    if (!lacking.empty()) {
      result.lack(
          fmt::format("the criteria expect {}, which did not run on {}", fmt::join(missing, ", "), list_of(lacking)));
    }
    return result;
  }

  const RunIndex* index_;
  const Expectation* term_;
  Verdict* verdict_;
  std::vector<bool> held_;  ///< By node.
  std::vector<int> nodes_;
};

}  // namespace

void hold_expectations(const RunIndex& index, Verdict& verdict) {
  for (const Expectation& term : index.criteria().expectations) {
    TermTally tally = ExpectationHolder(index, term, verdict).hold();
    if (tally.is_idle())
      tally.lack(fmt::format("line {} of the criteria applies to nothing in this run: {}", term.line, term.text));
    const std::string& note = verdict.requirements.emplace_back(tally.requirement()).note;
    if (!note.empty() && term.key != ExpectKey::oversubscription && std::ranges::count(verdict.gaps, note) == 0)
      verdict.gaps.push_back(note);
  }
}

}  // namespace fabricvet::judge
