#include "claims.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "model/statistics.hpp"
#include "sim/design.hpp"

namespace fabricvet::sim {
namespace {

constexpr double kTellingCost = 0.15;

/// One in four is of the smallest size, where misses are likeliest.
double factor_losing(double least, double most, Random& random) {
  const double loss = random.below(4) == 0 ? least : least + (most - least) * random.uniform();
  return std::floor(1000 * (1 - loss)) / 1000;
}

/// The GPUs that the fault's part serves.
std::vector<int> gpus_of(const Cluster& cluster, const Fault& fault) {
  const Design& design = design_of(cluster.node_type);
  int count = 1;
  if (fault.part == Site::nic || fault.part == Site::nccl) count = design.gpus_per_nic;
  if (fault.part == Site::pcie_switch) count = design.gpus_per_switch;
  if (fault.part == Site::memory) count = cluster.gpus_per_socket();
  if (fault.gpu == kAll) count = cluster.gpus();
  std::vector<int> gpus;
  // Verbs test a shared NIC from the first of its GPUs.
  if (fault.part == Site::nic_pcie || fault.part == Site::gpudirect)
    return {fault.gpu - fault.gpu % design.gpus_per_nic};
  for (int i = 0; i < count; ++i) gpus.push_back(std::max(0, fault.gpu) / count * count + i);
  return gpus;
}

/// For the parts that the ladder tells apart, the finding has to name the step too.
bool has_kind_of(const Finding& finding, Site part) {
  const auto broke_at = [&](const char* step) {
    return std::any_of(finding.evidence.begin(), finding.evidence.end(), [&](const std::string& line) {
      return line.starts_with(fmt::format("The first step that broke is {}", step));
    });
  };
  switch (part) {
    case Site::memory: return finding.part == PartKind::host;
    case Site::nic_pcie: return finding.part == PartKind::nic && broke_at("loopback from host");
    case Site::gpudirect:
      return finding.part == PartKind::pcie && finding.nics.size() == 1 && broke_at("loopback from GPU");
    case Site::nccl: return finding.part == PartKind::cluster && broke_at("NCCL");
    default: return name_of(finding.part) == name_of(part) && !(part == Site::nic && broke_at("loopback"));
  }
}

bool is_about(const Cluster& cluster, const Finding& finding, const Fault& fault) {
  if (fault.part == Site::spine) {
    // Where flows spread over all spines, a slow one is a lack of uplink capacity and no more. Two leaves may each be
    // it.
    return finding.part == PartKind::spine || finding.code == "oversubscribed" ||
           (finding.part == PartKind::cluster && finding.summary.starts_with("The leaf's uplink")) ||
           (finding.part == PartKind::leaf && cluster.leaves() == 2);
  }
  if (fault.part >= Site::uplink) {
    // Between two leaves, all that crosses one uplink crosses the other.
    const auto is_leaf = [&](const std::string& name) { return name.ends_with(leaf_name(fault.leaf)); };
    return finding.part == PartKind::leaf &&
           (is_leaf(finding.leaf) ||
            (cluster.groups() == 2 && std::any_of(finding.alternatives.begin(), finding.alternatives.end(), is_leaf)));
  }
  if (fault.part == Site::nic && finding.part == PartKind::leaf && cluster.wiring == Cabling::rail &&
      cluster.nodes % cluster.nodes_per_leaf == 1 && fault.node == cluster.nodes - 1) {
    // A port that is alone on its leaf cannot be told from that leaf's uplinks, so the finding has to give both.
    const auto is_port = [&](const std::string& name) { return name.find(node_name(fault.node)) != std::string::npos; };
    return std::any_of(finding.alternatives.begin(), finding.alternatives.end(), is_port);
  }
  const std::vector<int> gpus = gpus_of(cluster, fault);
  // The slow parts of one node may share a finding.
  const auto is_planted = [&](int gpu) {
    return std::any_of(cluster.faults.begin(), cluster.faults.end(), [&](const Fault& other) {
      if (other.node != fault.node || other.part != fault.part) return false;
      const std::vector<int> own = gpus_of(cluster, other);
      return std::count(own.begin(), own.end(), gpu) > 0;
    });
  };
  return has_kind_of(finding, fault.part) && finding.nodes == std::vector{node_name(fault.node)} &&
         std::includes(finding.gpus.begin(), finding.gpus.end(), gpus.begin(), gpus.end()) &&
         std::all_of(finding.gpus.begin(), finding.gpus.end(), is_planted);
}

bool names_fault(const Cluster& cluster, const Verdict& verdict, const Fault& fault, Severity least) {
  return std::any_of(verdict.findings.begin(), verdict.findings.end(), [&](const Finding& finding) {
    return finding.severity >= least && is_about(cluster, finding, fault);
  });
}

/// In any one part of that kind. False if the cluster has none.
bool plant_somewhere(Cluster& cluster, Site part, double factor, Random& random) {
  const Design& design = design_of(cluster.node_type);
  Fault fault{.part = part, .factor = factor};
  if (part >= Site::uplink) {
    fault.leaf = random.below(cluster.leaves());
    if (part != Site::uplink) fault.spine = random.below(cluster.spines);
    // No measurement can tell the NICs of a node that is alone on its leaf from that leaf's uplink.
    if (cluster.groups() == 1 || cluster.nodes - fault.leaf / cluster.leaves_per_group() * cluster.nodes_per_leaf == 1)
      return false;
    if (part == Site::spine) fault.leaf = kAll;
  } else {
    fault.node = random.below(cluster.nodes);
    if (part != Site::nvswitch) fault.gpu = random.below(kMostGpus);
  }
  if ((part == Site::nvlink && design.nvlinks == 0) || (part == Site::nvswitch && design.wiring != Wiring::nvswitch))
    return false;
  cluster.faults.push_back(fault);
  return true;
}

std::vector<Finding> alarms_of(const Verdict& verdict) {
  std::vector<Finding> alarms = verdict.findings;
  std::erase_if(alarms, [](const Finding& finding) { return finding.severity == Severity::info; });
  return alarms;
}

/// Objects unless `share` of the faults are named, nothing else is, and each failed node is excluded.
auto unless_exact(Severity least, double share = 1) {
  return [=](const Cluster& cluster, const Verdict& verdict) -> std::string {
    const auto named =
        static_cast<double>(std::count_if(cluster.faults.begin(), cluster.faults.end(), [&](const Fault& fault) {
          return names_fault(cluster, verdict, fault, least);
        }));
    if (named < share * static_cast<double>(cluster.faults.size()))
      return fmt::format("{} of {} faults are named", named, cluster.faults.size());
    std::set<std::string> failed;
    const std::vector<Finding> alarms = alarms_of(verdict);
    for (const Finding& finding : alarms) {
      if (std::none_of(cluster.faults.begin(), cluster.faults.end(),
                       [&](const Fault& fault) { return is_about(cluster, finding, fault); }))
        return "a healthy part is accused: " + finding.summary;
      if (finding.severity == Severity::fail && !has_kind_of(finding, Site::nccl))
        failed.insert(finding.nodes.begin(), finding.nodes.end());
    }
    if (alarms.size() > cluster.faults.size())
      return fmt::format("{} findings for {} faults", alarms.size(), cluster.faults.size());
    if (std::set(verdict.exclude.begin(), verdict.exclude.end()) == failed) return {};
    return fmt::format("excludes [{}] instead of [{}]", fmt::join(verdict.exclude, ","), fmt::join(failed, ","));
  };
}

/// Objects unless there is one failure, of that kind and on those GPUs, which excludes no node.
std::string unless_one_wide_failure(const Verdict& verdict, PartKind part, const std::vector<int>& gpus) {
  const std::vector<Finding> alarms = alarms_of(verdict);
  if (alarms.size() != 1) return fmt::format("{} findings instead of one", alarms.size());
  const bool right = alarms[0].severity == Severity::fail && alarms[0].part == part && alarms[0].gpus == gpus;
  return right && verdict.exclude.empty() ? "" : fmt::format("the {} is not what failed", name_of(part));
}

Severity severity_for(Site part) { return part <= Site::nic ? Severity::fail : Severity::warn; }

}  // namespace

Claim slow_part(Site part, Routing routing) {
  return {fmt::format("slow {}{} named exactly", name_of(part),
                      part == Site::uplink ? fmt::format(" ({})", name_of(routing)) : ""),
          [=](Trial& trial, Random& random) {
            if (part == Site::uplink) trial.cluster.routing = routing;
            return plant_somewhere(trial.cluster, part, factor_losing(kTellingCost, 0.8, random), random) &&
                   cost_of_faults(trial.cluster) >= kTellingCost;
          },
          unless_exact(severity_for(part))};
}

Claim slow_in_fabric(Site part, Routing routing) {
  return {fmt::format("{} that has lost half or more ({}) is one finding", name_of(part), name_of(routing)),
          [=](Trial& trial, Random& random) {
            trial.cluster.routing = routing;
            return plant_somewhere(trial.cluster, part, factor_losing(0.5, 0.95, random), random) &&
                   cost_of_faults(trial.cluster) >= kTellingCost;
          },
          unless_exact(Severity::warn)};
}

Claim slow_one_way(Site part) {
  return {fmt::format("{} that is slow one way named exactly", name_of(part)),
          [=](Trial& trial, Random& random) {
            if (!plant_somewhere(trial.cluster, part, factor_losing(kTellingCost, 0.8, random), random)) return false;
            trial.cluster.faults[0].direction = random.below(2) == 0 ? Way::out : Way::in;
            return cost_of_faults(trial.cluster) >= kTellingCost;
          },
          unless_exact(severity_for(part))};
}

Claim slow_at_times(Site part) {
  return {fmt::format("{} that is slow at times named exactly", name_of(part)),
          [=](Trial& trial, Random& random) {
            if (!plant_somewhere(trial.cluster, part, factor_losing(kTellingCost, 0.8, random), random)) return false;
            trial.cluster.faults[0].share = (3 + random.below(5)) / 10.0;
            return cost_of_faults(trial.cluster) >= kTellingCost;
          },
          unless_exact(Severity::warn)};
}

Claim rarely_slow(Site part, Severity least) {
  return {fmt::format("{} that is slow in a tenth of the rounds {}", name_of(part),
                      least == Severity::warn ? "named exactly" : "fails no other part"),
          [=](Trial& trial, Random& random) {
            if (!plant_somewhere(trial.cluster, part, factor_losing(kTellingCost, 0.8, random), random)) return false;
            trial.cluster.faults[0].share = 0.1;
            return true;
          },
          [=](const Cluster& cluster, const Verdict& verdict) -> std::string {
            if (least == Severity::warn) return unless_exact(least)(cluster, verdict);
            const auto is_false = [&](const Finding& finding) {
              return finding.severity == Severity::fail && !is_about(cluster, finding, cluster.faults.at(0));
            };
            return std::ranges::any_of(verdict.findings, is_false) ? "another part is failed" : "";
          }};
}

Claim slow_by(Site part, double loss) {
  return {fmt::format("{} that has lost {:g}% failed", name_of(part), 100 * loss),
          [=](Trial& trial, Random& random) { return plant_somewhere(trial.cluster, part, 1 - loss, random); },
          unless_exact(Severity::fail)};
}

Claim visible_fault(Site part) {
  return {fmt::format("visible {} fault named exactly", name_of(part)),
          [=](Trial& trial, Random& random) {
            // One lost link of many is too small for the figures to show. In a mesh it would be its two ends' alike.
            const bool one_link = part == Site::nvlink && trial.cluster.node_type != NodeType::cube_mesh_v100;
            if (!plant_somewhere(trial.cluster, part, random.below(2) == 0 ? 0.5 : one_link ? 0.94 : 0.25, random))
              return false;
            trial.cluster.faults[0].visible = true;
            return true;
          },
          unless_exact(Severity::fail)};
}

Claim broken_part(Site part, Effect effect) {
  return {fmt::format("{} {} pinned on its part", name_of(part), effect == Effect::hang ? "hang" : "corruption"),
          [=](Trial& trial, Random& random) {
            if (!plant_somewhere(trial.cluster, part, 1, random)) return false;
            trial.cluster.faults[0].effect = effect;
            return true;
          },
          unless_exact(Severity::fail)};
}

Claim twenty_faults() {
  return {"twenty faults in 128 nodes named exactly",
          [](Trial& trial, Random& random) {
            Cluster& cluster = trial.cluster;
            cluster.nodes = 128;
            std::set<std::pair<int, int>> taken;
            while (cluster.faults.size() < 20) {
              if (!plant_somewhere(cluster, kLinks.at(random.below(kLinks.size())),
                                   factor_losing(kTellingCost, 0.8, random), random))
                continue;
              // A slow host link hides the NIC behind it.
              const Fault& last = cluster.faults.back();
              if (!taken.emplace(last.node, last.gpu / design_of(cluster.node_type).gpus_per_nic).second)
                cluster.faults.pop_back();
            }
            return true;
          },
          unless_exact(Severity::fail)};
}

Claim many_slow_nics() {
  return {"with 40% of the NICs slow, no healthy part accused",
          [](Trial& trial, Random& random) {
            Cluster& cluster = trial.cluster;
            for (int rank = 0; rank < cluster.ranks(); rank += design_of(cluster.node_type).gpus_per_nic) {
              if (random.uniform() >= 0.4) continue;
              cluster.faults.push_back({.part = Site::nic,
                                        .node = rank / kMostGpus,
                                        .gpu = rank % kMostGpus,
                                        .factor = factor_losing(kTellingCost, 0.8, random)});
            }
            return true;
          },
          unless_exact(Severity::fail, 0), 8};
}

Claim half_pcie_everywhere() {
  return {
      "half PCIe speed everywhere is one failure",
      [](Trial& trial, Random&) {
        trial.cluster.faults = {{.part = Site::pcie, .factor = 0.5}};
        return true;
      },
      [](const Cluster&, const Verdict& verdict) { return unless_one_wide_failure(verdict, PartKind::cluster, {}); }};
}

Claim slow_rail() {
  return {
      "one slow rail is one failure",
      [](Trial& trial, Random& random) {
        trial.cluster.faults = {
            {.part = Site::nic, .gpu = random.below(kMostGpus), .factor = factor_losing(kTellingCost, 0.8, random)}};
        return true;
      },
      [](const Cluster& cluster, const Verdict& verdict) {
        return unless_one_wide_failure(verdict, PartKind::rail, gpus_of(cluster, cluster.faults.at(0)));
      }};
}

Claim healthy(double noise, double spread) {
  return {fmt::format("healthy raises nothing at {:g}% noise and {:g}% spread", 100 * noise, 100 * spread),
          [=](Trial& trial, Random& random) {
            trial.cluster.noise = noise;
            trial.cluster.spread = spread;
            trial.suite = static_cast<Suite>(random.below(static_cast<int>(Suite::soak)));
            constexpr int kMostNodesInLongSuites = 32;
            return trial.suite <= Suite::acceptance || trial.cluster.nodes <= kMostNodesInLongSuites;
          },
          [](const Cluster&, const Verdict& verdict) -> std::string {
            if (verdict.decision != Decision::pass) return fmt::format("the verdict is {}", name_of(verdict.decision));
            return alarms_of(verdict).empty() ? "" : "it warns";
          },
          1};
}

Claim healthy_fabric(Routing routing) {
  Claim claim = healthy(0.01, 0.01);
  claim.name = fmt::format("a sound fabric ({}) raises nothing", name_of(routing));
  claim.plant = [=](Trial& trial, Random&) {
    trial.cluster.routing = routing;
    return trial.cluster.groups() > 1;
  };
  return claim;
}

Claim in_quick_suite(Claim claim) {
  claim.name = "on hashed leaves, in the quick suite, " + claim.name;
  claim.plant = [plant = claim.plant](Trial& trial, Random& random) {
    trial.suite = Suite::quick;
    trial.cluster.routing = Routing::ecmp;
    return trial.cluster.groups() > 1 && plant(trial, random);
  };
  return claim;
}

std::ptrdiff_t failed_faults(const Trial& trial) {
  return std::count_if(trial.cluster.faults.begin(), trial.cluster.faults.end(), [&](const Fault& fault) {
    return names_fault(trial.cluster, trial.verdict, fault, Severity::fail);
  });
}

Calibration calibrate(Site part, double spread, std::uint64_t first_seed, int trials, int largest,
                      std::optional<Routing> routing) {
  const Claim sound{.plant =
                        [=](Trial& trial, Random&) {
                          trial.cluster.spread = spread;
                          trial.cluster.routing = routing.value_or(trial.cluster.routing);
                          if (part == Site::uplink) return trial.cluster.nodes > trial.cluster.nodes_per_leaf + 1;
                          return part != Site::nvlink || design_of(trial.cluster.node_type).nvlinks > 0;
                        },
                    .objection = [](const Cluster&, const Verdict&) { return std::string(); }};
  Calibration result;
  std::vector<double> stated;
  for (std::uint64_t seed = first_seed; std::ssize(stated) < trials; ++seed) {
    const Trial trial = run_trial(sound, seed, largest);
    const double loss = trial.verdict.resolution.at(std::min(static_cast<std::size_t>(part), kLinks.size())).loss;
    if (part == Site::uplink && std::isnan(loss)) continue;
    stated.push_back(loss);
    for (const auto& [size, share] : {std::pair(1.0, &result.failed), std::pair(0.5, &result.failed_at_half)}) {
      Cluster cluster = trial.cluster;
      Random random(seed, Stream::part);
      while (cluster.faults.empty()) plant_somewhere(cluster, part, 1 - size * loss, random);
      Trial faulty{.cluster = cluster, .verdict = accept(cluster).verdict, .objection = "it was not failed"};
      if (names_fault(cluster, faulty.verdict, cluster.faults.at(0), Severity::fail)) {
        *share += 1.0 / trials;
      } else if (size == 1) {
        result.misses.emplace_back(seed, account_of(faulty));
      }
    }
  }
  result.resolution = median(std::move(stated));
  return result;
}

}  // namespace fabricvet::sim
