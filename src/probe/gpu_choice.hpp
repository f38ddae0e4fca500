#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/inventory.hpp"
#include "probe/environment.hpp"

namespace fabricvet::probe {

/// An index into `visible_pci`, or -1 if it is empty. Local ranks take the GPUs in PCI order, and wrap around.
int choose_device(const std::vector<std::string>& visible_pci, int local_rank);

/// A GPU's place in its node's PCI order. Unless the bus shows all of the job's GPUs, its place among those; or -1.
int index_in_node(const std::string& pci, const std::vector<std::string>& bus_gpus,
                  const std::vector<std::string>& job_gpus_on_node);

/// A different index for each of a node's ranks, from the addresses of their GPUs. Ranks without a GPU get the indices
/// that are left. Where ranks share a GPU, or none has one, each gets its local rank.
std::vector<int> indices_in_node(const std::vector<std::string>& rank_pci, const std::vector<std::string>& bus_gpus);

/// Sets Rank::rail, so that the same GPU of like nodes is on one rail. A node that has lost a GPU counts the later ones
/// too low, so they first get the indices that their addresses have in a like node with more GPUs on its bus.
void line_up_gpus(Inventory& inventory);

/// A message with the fix, if two ranks have one GPU or a rank cannot open the GPU of another on its node.
/// An empty list of UUIDs means unknown.
std::optional<std::string> launch_problem(const Inventory& inventory,
                                          const std::vector<std::vector<std::string>>& openable_uuids_by_rank,
                                          bool share_gpu, const Launcher& launcher);

}  // namespace fabricvet::probe
