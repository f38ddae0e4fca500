#include "probe/slurm.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "probe/text.hpp"

namespace fabricvet::probe {
namespace {

/// The /proc folder of the ancestor that Slurm started on this node: the batch script or mpirun's daemon.
std::optional<std::filesystem::path> step_leader(const std::filesystem::path& root) {
  constexpr int kMostAncestors = 64;
  std::filesystem::path process = root / "proc/self";
  for (int depth = 0; depth < kMostAncestors; ++depth) {
    const std::string parent_id = field_of(read_text(process / "status"), "PPid:");
    if (int_of(parent_id) < 1) break;
    const std::filesystem::path parent = root / "proc" / parent_id;
    if (field_of(read_text(parent / "status"), "Name:").starts_with("slurmstepd")) return process;
    process = parent;
  }
  return std::nullopt;
}

/// From counts such as "72(x2),36"; -1 if unknown.
int fewest_job_cpus(const Environment& environment) {
  std::vector<int> counts;
  for (const std::string& entry : split(value_of(environment, "SLURM_JOB_CPUS_PER_NODE"), ',')) {
    counts.push_back(int_of(entry.substr(0, entry.find('('))));
  }
  return counts.empty() ? -1 : *std::min_element(counts.begin(), counts.end());
}

/// The CPUs of all the step's tasks on this node.
CpuSet step_cpus(const Environment& environment) {
  const std::string type = value_of(environment, "SLURM_CPU_BIND_TYPE");
  const std::string list = value_of(environment, "SLURM_CPU_BIND_LIST");
  if (type.starts_with("map_cpu")) return parse_cpu_list(list);
  CpuSet cpus;
  if (type.starts_with("mask_cpu")) {
    for (const std::string& mask : split(list, ',')) cpus.merge(parse_cpu_mask(mask));
  }
  return cpus;
}

}  // namespace

Environment local_slurm_environment(const Environment& environment, const std::string& host,
                                    const std::filesystem::path& root) {
  if (detect_launcher(environment).name != "mpirun") return environment;
  if (const auto leader = step_leader(root)) {
    Environment original;
    for (const std::string& entry : split(read_text(*leader / "environ"), '\0')) {
      const std::size_t equals = entry.find('=');
      if (entry.starts_with("SLURM") && equals != std::string::npos) {
        original.emplace(entry.substr(0, equals), entry.substr(equals + 1));
      }
    }
    if (original.contains("SLURMD_NODENAME")) return original;
  }
  const std::string name = value_of(environment, "SLURMD_NODENAME");
  return name == host || host.starts_with(name + ".") ? environment : Environment();
}

std::string lowest_level(const Environment& environment, std::string_view kind) {
  std::vector<std::string> pattern = split(value_of(environment, "SLURM_TOPOLOGY_ADDR_PATTERN"), '.');
  std::erase(pattern, "node");
  if (pattern.empty() || pattern.back() != kind) return "";
  const std::string address = value_of(environment, "SLURM_TOPOLOGY_ADDR");
  const std::string node = "." + value_of(environment, "SLURMD_NODENAME");
  std::string above = address.substr(0, address.ends_with(node) ? address.size() - node.size() : address.size());
  std::vector<std::string> levels = split(above, '.');
  if (levels.size() > pattern.size() && above != address) return above;
  levels.resize(pattern.size());
  std::erase(levels, "");
  return levels.empty() ? "" : levels.back();
}

CpuSet unenforced_job_cpus(const Environment& environment, const CpuSet& allowed, const std::filesystem::path& root) {
  if (!environment.contains("SLURM_JOB_ID")) return {};
  const bool confined = parse_cpu_list(read_text(root / "sys/devices/system/cpu/online")).size() > allowed.size();
  if (confined || std::cmp_greater_equal(fewest_job_cpus(environment), allowed.size())) return {};
  if (detect_launcher(environment).name == "srun") {
    if (CpuSet cpus = step_cpus(environment); !cpus.empty()) return cpus;
  }
  const auto leader = step_leader(root);
  return leader ? parse_cpu_list(field_of(read_text(*leader / "status"), "Cpus_allowed_list:")) : CpuSet();
}

}  // namespace fabricvet::probe
