#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/round.hpp"

namespace fabricvet {

struct Node {
  std::string name;     ///< Slurm's name for it, else the host name.
  std::string leaf;     ///< Its leaf switch.
  std::string boot_id;  ///< The same for nodes that are containers or namespaces of one machine.
  std::string kernel;
  std::string driver;
  std::string cuda;  ///< The newest CUDA version that the driver supports.
  std::string nccl;
  std::string memory_nodes;       ///< The NUMA nodes that the job may allocate on, as a list such as "0-1".
  std::int32_t pci_gpus = -1;     ///< NVIDIA GPUs on the PCI bus, usable or not.
  std::int64_t free_memory = -1;  ///< What the job may still take: the lower of the machine's and its cgroup's.
  std::int64_t free_shared_memory = -1;

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name, "");
    visit("leaf", self.leaf, "");
    visit("boot_id", self.boot_id, "");
    visit("kernel", self.kernel, "");
    visit("driver", self.driver, "");
    visit("cuda", self.cuda, "");
    visit("nccl", self.nccl, "");
    visit("memory_nodes", self.memory_nodes, "");
    visit("pci_gpus", self.pci_gpus, "");
    visit("free_memory", self.free_memory, "B");
    visit("free_shared_memory", self.free_shared_memory, "B");
  }
};

/// An MPI rank and its GPU.
struct Rank {
  std::int32_t node = 0;  ///< An index into Inventory::nodes.
  std::int32_t gpu = 0;   ///< In the node's PCI order. The local rank on the cpu backend, or where a GPU is shared.
  std::string model;
  std::string uuid;
  std::string pci;       ///< In lower case, as sysfs has it: "0000:1b:00.0".
  std::string pci_path;  ///< The root complex and bridges above the GPU, from the top, joined by '/'.
  std::string cpus;      ///< What the rank is really bound to, as a list such as "0-11,96-107".
  std::int32_t cpu_count = -1;
  std::int32_t numa = -1;                ///< The NUMA node nearest to the GPU.
  std::int32_t memory_numa = -1;         ///< Where the rank's host memory really lies.
  std::int32_t compute_capability = -1;  ///< 90 for 9.0.
  std::int64_t free_device_memory = -1;
  std::int32_t idle_sm_mhz = -1;  ///< The SM clock before the rank put any work on the GPU, and after its warm-up.
  std::int32_t warm_sm_mhz = -1;
  std::int32_t warm_up_ms = -1;
  bool mig = false;

  static void fields(auto& self, auto&& visit) {
    visit("node_index", self.node, "");
    visit("gpu", self.gpu, "");
    visit("model", self.model, "");
    visit("uuid", self.uuid, "");
    visit("pci", self.pci, "");
    visit("pci_path", self.pci_path, "");
    visit("cpus", self.cpus, "");
    visit("cpu_count", self.cpu_count, "");
    visit("numa", self.numa, "");
    visit("memory_numa", self.memory_numa, "");
    visit("compute_capability", self.compute_capability, "");
    visit("free_device_memory", self.free_device_memory, "B");
    visit("idle_sm_mhz", self.idle_sm_mhz, "MHz");
    visit("warm_sm_mhz", self.warm_sm_mhz, "MHz");
    visit("warm_up_ms", self.warm_up_ms, "ms");
    visit("mig", self.mig, "");
  }
};

/// What one rank can do with the memory of another on its node.
struct Link {
  std::int32_t from = 0;
  std::int32_t to = 0;
  bool peer_access = false;

  static void fields(auto& self, auto&& visit) {
    visit("from_rank", self.from, "");
    visit("to_rank", self.to, "");
    visit("peer_access", self.peer_access, "");
  }
};

/// What the job ran on.
struct Inventory {
  std::vector<Node> nodes;
  std::vector<Rank> ranks;  ///< Indexed by MPI rank.
  std::vector<Link> links;  ///< Sorted by `from`, then `to`.
};

/// Null if the two ranks are not on one node, or nothing is known.
const Link* find_link(const Inventory& inventory, int from, int to);

/// "node03 GPU 5".
std::string name_of_rank(const Inventory& inventory, int rank);

/// Which ranks are on which node and rail. A rail is the n-th GPU of every node, counting those that the job uses.
class Layout {
 public:
  explicit Layout(const Inventory& inventory);
  /// From each rank's node index and GPU index.
  Layout(std::vector<std::int32_t> nodes, const std::vector<std::int32_t>& gpus);

  [[nodiscard]] int ranks() const { return static_cast<int>(node_of_.size()); }
  [[nodiscard]] int nodes() const { return static_cast<int>(on_node_.size()); }
  [[nodiscard]] int rails() const { return rails_; }  ///< The most ranks on any node.
  [[nodiscard]] int node_of(int rank) const { return node_of_.at(rank); }
  [[nodiscard]] int rail_of(int rank) const { return rail_of_.at(rank); }
  /// In rail order.
  [[nodiscard]] const std::vector<int>& on_node(int node) const { return on_node_.at(node); }
  /// -1 if the node has too few ranks.
  [[nodiscard]] int at(int node, int rail) const;
  /// A collective's group, node by node.
  [[nodiscard]] std::vector<int> group(Scope scope, int index) const;
  /// The ranks that take part in a task, each once. A transfer's source comes first.
  [[nodiscard]] std::vector<int> members(const Task& task) const;
  [[nodiscard]] bool crosses_nodes(const Task& task) const;

 private:
  std::vector<std::int32_t> node_of_;
  std::vector<std::int32_t> rail_of_;
  std::vector<std::vector<int>> on_node_;
  int rails_ = 0;
};

}  // namespace fabricvet
