#include "probe/binder.hpp"

#include <hwloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "probe/bitmap.hpp"
#include "probe/pci.hpp"
#include "probe/placement.hpp"
#include "probe/slurm.hpp"
#include "probe/text.hpp"

namespace fabricvet::probe {
namespace {

/// In hwloc's order, which keeps a NUMA node's cores together. An empty `limit` leaves nothing out.
std::vector<Core> cores_within(hwloc_topology_t topology, const CpuSet& limit) {
  std::vector<Core> cores;
  hwloc_obj_t last_core = nullptr;
  for (hwloc_obj_t cpu = nullptr; (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu)) != nullptr;) {
    const int number = static_cast<int>(cpu->os_index);
    if (!limit.empty() && !limit.contains(number)) continue;
    // Some virtual machines show no cores; each CPU then counts as one.
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, cpu);
    if (core == nullptr || core != last_core) cores.push_back({{}, hwloc_bitmap_first(cpu->nodeset)});
    cores.back().cpus.insert(number);
    last_core = core;
  }
  return cores;
}

/// From sysfs, since hwloc's discovery of I/O devices is slow on machines with many.
Locality locality_of(const std::string& pci, const std::filesystem::path& root) {
  const std::string address = normal_pci(pci);
  if (address.empty()) return {};
  const std::filesystem::path device = root / "sys/bus/pci/devices" / address;
  return {parse_cpu_list(read_text(device / "local_cpulist")), int_of(read_text(device / "numa_node"))};
}

}  // namespace

void Binder::Destroy::operator()(hwloc_topology* topology) const { hwloc_topology_destroy(topology); }

Binder::Handle Binder::load(const std::filesystem::path& xml) {
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) return nullptr;
  Handle topology(raw);
  if (!xml.empty() && hwloc_topology_set_xml(raw, xml.c_str()) != 0) return nullptr;
  hwloc_topology_set_cache_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_NONE);
#if HWLOC_API_VERSION >= 0x20100
  // It adds nothing that is needed here, and moves the process to every CPU in turn.
  hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
#endif
  if (hwloc_topology_load(raw) != 0) return nullptr;
  return topology;
}

Binder::Binder() : Binder({}, "/", current_environment()) {}

Binder::Binder(const std::filesystem::path& xml, std::filesystem::path root, Environment environment)
    : hwloc_(load(xml)), root_(std::move(root)), environment_(std::move(environment)) {}

// On a described machine hwloc's binding calls do nothing and report success.
bool Binder::can_bind() const { return hwloc_ && hwloc_topology_is_thissystem(hwloc_.get()) != 0; }

Binding Binder::plan(const std::vector<std::string>& node_pci, int local_rank) const {
  if (!hwloc_ || local_rank < 0 || local_rank >= std::ssize(node_pci)) return {};
  // hwloc shows what the cgroup allows, however narrowly the launcher has pinned this process.
  const CpuSet allowed = members_of(hwloc_topology_get_allowed_cpuset(hwloc_.get()));
  const std::vector<Core> cores = cores_within(hwloc_.get(), unenforced_job_cpus(environment_, allowed, root_));
  if (cores.empty()) return {};
  Locality place;
  if (std::all_of(node_pci.begin(), node_pci.end(), [](const std::string& pci) { return pci.empty(); })) {
    place = place_in_blocks(cores, static_cast<int>(node_pci.size()), local_rank);
  } else {
    std::vector<Locality> gpus;
    gpus.reserve(node_pci.size());
    for (const std::string& pci : node_pci) gpus.push_back(locality_of(pci, root_));
    place = place_near(cores, gpus, local_rank);
  }
  const bool may_allocate =
      place.numa >= 0 && hwloc_bitmap_isset(hwloc_topology_get_allowed_nodeset(hwloc_.get()), place.numa) != 0;
  return {format_cpu_list(place.cpus), static_cast<int>(place.cpus.size()), place.numa, may_allocate ? place.numa : -1};
}

Binding Binder::bind(const std::vector<std::string>& node_pci, int local_rank) {
  const Binding wanted = plan(node_pci, local_rank);
  Binding held;
  held.numa = wanted.numa;
  if (!can_bind()) return held;
  // A refusal needs no handling: it shows in what is read back.
  if (!wanted.cpus.empty()) {
    hwloc_set_cpubind(hwloc_.get(), Bitmap(parse_cpu_list(wanted.cpus)).get(), HWLOC_CPUBIND_PROCESS);
  }
  if (wanted.memory_numa >= 0) {
    // Not strict: a full node should spill over, not have the rank killed.
    hwloc_set_membind(hwloc_.get(), Bitmap({wanted.memory_numa}).get(), HWLOC_MEMBIND_BIND,
                      HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET);
  }
  const Bitmap bound;
  if (hwloc_get_cpubind(hwloc_.get(), bound.get(), HWLOC_CPUBIND_THREAD) == 0) {
    const CpuSet cpus = members_of(bound.get());
    held.cpus = format_cpu_list(cpus);
    held.cpu_count = cpus.empty() ? -1 : static_cast<int>(cpus.size());
  }
  held.memory_numa = node_of_new_page();
  return held;
}

int Binder::node_of_new_page() {
  // A mapping of its own: the heap's pages may have been touched before the binding.
  const auto bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* const page = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return -1;
  std::memset(page, 1, bytes);
  const int numa = node_of_area(page, bytes);
  munmap(page, bytes);
  return numa;
}

bool Binder::bind_area(void* area, std::size_t bytes, int numa) {
  if (!can_bind() || numa < 0 || hwloc_get_numanode_obj_by_os_index(hwloc_.get(), numa) == nullptr) return false;
  return hwloc_set_area_membind(hwloc_.get(), area, bytes, Bitmap({numa}).get(), HWLOC_MEMBIND_BIND,
                                HWLOC_MEMBIND_STRICT | HWLOC_MEMBIND_BYNODESET) == 0;
}

int Binder::node_of_area(const void* area, std::size_t bytes) {
  if (!can_bind()) return -1;
  const Bitmap nodes;
  if (hwloc_get_area_memlocation(hwloc_.get(), area, bytes, nodes.get(), HWLOC_MEMBIND_BYNODESET) != 0) return -1;
  return hwloc_bitmap_weight(nodes.get()) == 1 ? hwloc_bitmap_first(nodes.get()) : -1;
}

}  // namespace fabricvet::probe
