#include "probe/gpu_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "probe/pci.hpp"

namespace fabricvet::probe {
namespace {

bool is_among(const std::string& item, const std::vector<std::string>& items) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

std::vector<std::string> in_pci_order(std::vector<std::string> addresses) {
  for (std::string& address : addresses) address = normal_pci(address);
  std::erase(addresses, "");
  std::sort(addresses.begin(), addresses.end(), pci_less);
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  return addresses;
}

std::string one_rank_per_gpu(const Launcher& launcher, int gpus) {
  if (launcher.name == "srun") return fmt::format("`srun --ntasks-per-node={0} --gpus-per-node={0}`", gpus);
  return fmt::format("`mpirun -N {}` (MPICH: `-ppn {}`)", gpus, gpus);
}

std::string shared_gpu_message(const Inventory& inventory, int first, int second, const Launcher& launcher) {
  const Rank& rank = inventory.ranks[second];
  const Node& node = inventory.nodes.at(rank.node);
  constexpr const char* kShare = "or pass --share-gpu for a functional check whose speeds mean nothing.";
  if (inventory.ranks[first].node != rank.node) {
    return fmt::format("rank {} on {} and rank {} on {} use the same GPU, {}. Give each node GPUs of its own, {}",
                       first, inventory.nodes.at(inventory.ranks[first].node).name, second, node.name, rank.uuid,
                       kShare);
  }
  int ranks = 0;
  std::set<std::string> uuids;
  for (const Rank& other : inventory.ranks) {
    if (other.node != rank.node) continue;
    ++ranks;
    if (!other.uuid.empty()) uuids.insert(other.uuid);
  }
  const int used = static_cast<int>(uuids.size());
  const std::string hidden =
      node.pci_gpus > used
          ? fmt::format(" The node has {} GPUs: check the job's GPU request and CUDA_VISIBLE_DEVICES.", node.pci_gpus)
          : "";
  return fmt::format(
      "{} runs {} ranks on {} GPU{}: ranks {} and {} use the same one.{} Start one rank per GPU with {}, {}", node.name,
      ranks, used, used == 1 ? "" : "s", first, second, hidden,
      one_rank_per_gpu(launcher, std::clamp(node.pci_gpus, used, ranks)), kShare);
}

std::optional<std::string> shared_gpu(const Inventory& inventory, const Launcher& launcher) {
  std::map<std::string, int> users;
  for (int rank = 0; rank < std::ssize(inventory.ranks); ++rank) {
    const std::string& uuid = inventory.ranks[rank].uuid;
    if (uuid.empty()) continue;
    const int first = users.emplace(uuid, rank).first->second;
    if (first != rank) return shared_gpu_message(inventory, first, rank, launcher);
  }
  return std::nullopt;
}

std::optional<std::string> isolated_gpu(const Inventory& inventory,
                                        const std::vector<std::vector<std::string>>& openable) {
  const Layout layout(inventory);
  for (int rank = 0; rank < std::min(std::ssize(inventory.ranks), std::ssize(openable)); ++rank) {
    const Rank& own = inventory.ranks[rank];
    // A list that lacks the GPU which the rank is using proves nothing about the others.
    if (own.mig || !is_among(own.uuid, openable[rank])) continue;
    const std::vector<int>& local = layout.on_node(own.node);
    for (const int peer : local) {
      const Rank& other = inventory.ranks[peer];
      if (other.mig || other.uuid.empty() || is_among(other.uuid, openable[rank])) continue;
      return fmt::format(
          "rank {0} cannot open the GPU of rank {1} ({2}): each task is confined to its own GPU, which blocks "
          "peer-to-peer copies. Ask Slurm for `--gpus-per-node={3} --ntasks-per-node={3}` without --gpus-per-task or "
          "--gpu-bind, or give srun `--gpu-bind=none` or, from Slurm 23.11, `--gres-flags=allow-task-sharing`. In a "
          "container, give every rank all of the node's GPUs.",
          rank, peer, name_of_rank(inventory, peer), local.size());
    }
  }
  return std::nullopt;
}

/// Gives the ranks the indices that their GPUs' addresses have in `full`, if all are there. Those without a GPU get the
/// rest.
void renumber_as(const std::map<std::string, int>& full, const std::vector<int>& ranks, std::vector<Rank>& all) {
  std::set<int> left;
  for (const auto& [address, index] : full) left.insert(index);
  for (const int rank : ranks) {
    if (all[rank].pci.empty()) continue;
    if (!full.contains(all[rank].pci) || left.erase(full.at(all[rank].pci)) == 0) return;
  }
  if (ranks.size() > full.size()) return;
  for (const int rank : ranks)
    all[rank].gpu = all[rank].pci.empty() ? left.extract(left.begin()).value() : full.at(all[rank].pci);
}

}  // namespace

void line_up_gpus(Inventory& inventory) {
  std::vector<Rank>& ranks = inventory.ranks;
  const Layout layout(inventory);
  const auto addresses_in = [&](int node) {
    std::map<std::string, int> indices;
    for (const int rank : layout.on_node(node)) {
      if (!ranks[rank].pci.empty()) indices.emplace(ranks[rank].pci, ranks[rank].gpu);
    }
    return indices;
  };
  // Of the nodes with the most GPUs, the commonest.
  std::map<std::map<std::string, int>, int> counts;
  std::tuple<std::size_t, int, int> best;
  int fullest = 0;
  for (int node = 0; node < layout.nodes(); ++node) {
    const std::tuple merit(addresses_in(node).size(), inventory.nodes[node].pci_gpus, ++counts[addresses_in(node)]);
    if (node == 0 || merit > best) std::tie(best, fullest) = std::pair(merit, node);
  }
  const std::map<std::string, int> full = addresses_in(fullest);
  std::map<int, int> rail_of_gpu;
  for (const int rank : layout.on_node(fullest)) rail_of_gpu.emplace(ranks[rank].gpu, std::ssize(rail_of_gpu));
  for (int node = 0; node < layout.nodes(); ++node) {
    const std::vector<int>& local = layout.on_node(node);
    // One with half as many, or fewer, is of another design.
    const int on_bus = inventory.nodes[node].pci_gpus;
    const int on_fullest = inventory.nodes[fullest].pci_gpus;
    if (on_bus < on_fullest && 2 * on_bus > on_fullest) renumber_as(full, local, ranks);
    const bool fits =
        std::all_of(local.begin(), local.end(), [&](int rank) { return rail_of_gpu.contains(ranks[rank].gpu); });
    for (const int rank : local) ranks[rank].rail = fits ? rail_of_gpu.at(ranks[rank].gpu) : layout.rail_of(rank);
  }
}

int choose_device(const std::vector<std::string>& visible_pci, int local_rank) {
  if (visible_pci.empty()) return -1;
  std::vector<int> order;
  for (int device = 0; device < std::ssize(visible_pci); ++device) order.push_back(device);
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return pci_less(normal_pci(visible_pci[a]), normal_pci(visible_pci[b])); });
  return order[local_rank % order.size()];
}

std::vector<int> indices_in_node(const std::vector<std::string>& rank_pci, const std::vector<std::string>& bus_gpus) {
  std::vector<std::string> present = rank_pci;
  std::erase(present, "");
  const bool shared = std::set(present.begin(), present.end()).size() < present.size();
  std::vector<int> indices;
  for (const std::string& pci : rank_pci)
    indices.push_back(shared || pci.empty() ? -1 : index_in_node(pci, bus_gpus, present));
  int next = 0;
  for (int& index : indices) {
    while (std::count(indices.begin(), indices.end(), next) > 0) ++next;
    if (index < 0) index = next;
  }
  return indices;
}

int index_in_node(const std::string& pci, const std::vector<std::string>& bus_gpus,
                  const std::vector<std::string>& job_gpus_on_node) {
  const std::string own = normal_pci(pci);
  const std::vector<std::string> bus = in_pci_order(bus_gpus);
  const std::vector<std::string> job = in_pci_order(job_gpus_on_node);
  // All ranks of a node must count in the same list, or two could get one index.
  const bool on_bus = std::includes(bus.begin(), bus.end(), job.begin(), job.end(), pci_less);
  const std::vector<std::string>& all = on_bus ? bus : job;
  const auto found = std::find(all.begin(), all.end(), own);
  return found == all.end() ? -1 : static_cast<int>(found - all.begin());
}

std::optional<std::string> launch_problem(const Inventory& inventory,
                                          const std::vector<std::vector<std::string>>& openable_uuids_by_rank,
                                          bool share_gpu, const Launcher& launcher) {
  if (!share_gpu) {
    if (auto message = shared_gpu(inventory, launcher)) return message;
  }
  return isolated_gpu(inventory, openable_uuids_by_rank);
}

}  // namespace fabricvet::probe
