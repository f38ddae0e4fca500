#include "probe/node.hpp"

#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "probe/cpu_set.hpp"
#include "probe/identity.hpp"
#include "probe/slurm.hpp"
#include "probe/text.hpp"

namespace fabricvet::probe {
namespace {

/// Where one version of cgroups keeps its memory figures.
struct MemoryFiles {
  const char* mount;
  const char* limit;
  const char* usage;
  const char* active_cache;
  const char* inactive_cache;
};

constexpr MemoryFiles kCgroupV1{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
                                "total_active_file", "total_inactive_file"};
constexpr MemoryFiles kCgroupV2{"sys/fs/cgroup", "memory.max", "memory.current", "active_file", "inactive_file"};

std::int64_t lower_known(std::int64_t a, std::int64_t b) { return a < 0 || b < 0 ? std::max(a, b) : std::min(a, b); }

/// Bytes left under this one group's limit; -1 if it has none.
std::int64_t room_in_group(const std::filesystem::path& group, const MemoryFiles& files) {
  constexpr std::int64_t kNoLimit = std::int64_t{1} << 62;  // Version 1 writes a number just under 2^63.
  const std::int64_t limit = number_of(read_text(group / files.limit));
  if (limit < 0 || limit >= kNoLimit) return -1;
  const std::string stat = read_text(group / "memory.stat");
  std::int64_t held = number_of(read_text(group / files.usage));
  for (const char* cache : {files.active_cache, files.inactive_cache}) {
    held -= std::max<std::int64_t>(number_of(field_of(stat, cache)), 0);
  }
  return limit - std::clamp<std::int64_t>(held, 0, limit);
}

/// Slurm limits the job and the step, not the task's own group, so every ancestor counts. In a container the path may
/// be the host's and not exist; the mount itself is then the container's group.
std::int64_t room_in_hierarchy(const std::filesystem::path& root, const MemoryFiles& files, const std::string& path) {
  std::filesystem::path group = root / files.mount;
  std::int64_t room = room_in_group(group, files);
  for (const std::string& name : split(path, '/')) {
    if (name.empty()) continue;
    group /= name;
    room = lower_known(room, room_in_group(group, files));
  }
  return room;
}

std::int64_t free_memory_under(const std::filesystem::path& root) {
  const std::int64_t kibibytes = number_of(field_of(read_text(root / "proc/meminfo"), "MemAvailable:"));
  std::int64_t room = kibibytes < 0 ? -1 : kibibytes * 1024;
  for (const std::string& line : split(read_text(root / "proc/self/cgroup"), '\n')) {
    const std::vector<std::string> parts = split(line, ':');  // id:controllers:path
    if (parts.size() < 3) continue;
    const std::string path = line.substr(parts[0].size() + parts[1].size() + 2);
    const std::vector<std::string> controllers = split(parts[1], ',');
    if (controllers.empty()) {
      room = lower_known(room, room_in_hierarchy(root, kCgroupV2, path));
    } else if (std::find(controllers.begin(), controllers.end(), "memory") != controllers.end()) {
      room = lower_known(room, room_in_hierarchy(root, kCgroupV1, path));
    }
  }
  return room;
}

std::int64_t free_shared_memory_under(const std::filesystem::path& root) {
  std::error_code error;
  const std::filesystem::space_info space = std::filesystem::space(root / "dev/shm", error);
  // A tmpfs without a size limit reports a capacity of 0.
  if (error || space.capacity == 0) return -1;
  return static_cast<std::int64_t>(std::min<std::uintmax_t>(space.available, INT64_MAX));
}

/// On Grace the kernel shows each GPU's own memory as a NUMA node too. A copy from there would cross no host link.
std::string host_memory_nodes(const std::filesystem::path& root) {
  std::string allowed = field_of(read_text(root / "proc/self/status"), "Mems_allowed_list:");
  if (allowed.empty()) allowed = read_text(root / "sys/devices/system/node/has_memory");
  CpuSet nodes = parse_cpu_list(allowed);
  const std::filesystem::path gpus = root / "proc/driver/nvidia/gpus";
  for (const std::string& gpu : names_in(gpus)) {
    const std::string status = read_text(gpus / gpu / "numa_status");
    if (field_of(status, "Status:") == "online") nodes.erase(int_of(field_of(status, "Node:")));
  }
  return format_cpu_list(nodes);
}

std::string imex_channels_under(const std::filesystem::path& root) {
  constexpr std::string_view kStem = "channel";
  const std::filesystem::path folder = root / "dev/nvidia-caps-imex-channels";
  CpuSet channels;
  for (const std::string& name : names_in(folder)) {
    const int number = name.starts_with(kStem) ? int_of(std::string_view(name).substr(kStem.size())) : -1;
    if (number >= 0 && access((folder / name).c_str(), R_OK) == 0) channels.insert(number);
  }
  return format_cpu_list(channels);
}

std::int64_t soft_limit(decltype(RLIMIT_MEMLOCK) resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0) return -1;
  return static_cast<std::int64_t>(std::min<rlim_t>(limit.rlim_cur, INT64_MAX));
}

}  // namespace

void raise_open_file_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);  // The inventory records what came of it.
}

std::string host_name() {
  utsname system{};
  return uname(&system) == 0 ? system.nodename : "";
}

Node probe_node(const Environment& environment, const std::filesystem::path& root) {
  const std::string host = host_name();
  const Environment slurm = local_slurm_environment(environment, host, root);
  Node node;
  node.name = value_of(slurm, "SLURMD_NODENAME");
  if (node.name.empty()) node.name = host;
  node.leaf = lowest_level(slurm, "switch");
  node.block = lowest_level(slurm, "block");
  node.boot_id = read_text(root / "proc/sys/kernel/random/boot_id");
  node.kernel = read_text(root / "proc/sys/kernel/osrelease");
  node.memory_nodes = host_memory_nodes(root);
  node.memlock = soft_limit(RLIMIT_MEMLOCK);
  node.open_files = soft_limit(RLIMIT_NOFILE);
  node.pci_gpus = count_gpus(root);
  node.free_memory = free_memory_under(root);
  node.free_shared_memory = free_shared_memory_under(root);
  node.imex_channels = imex_channels_under(root);
  identify_node(node, root);
  return node;
}

}  // namespace fabricvet::probe
