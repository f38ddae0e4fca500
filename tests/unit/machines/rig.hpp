#pragma once

// Runs the probe, the planner and the judge on machines that are given as sysfs trees. The figures come from a small
// model of their links and of NCCL's choice of NICs, which uses nothing of src/topology.

#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "model/run.hpp"
#include "model/verdict.hpp"

namespace fabricvet::machines {

struct Job {
  std::vector<std::filesystem::path> roots;  ///< One for each of the nodes n1, n2 and so on.
  Rank gpu;                                  ///< What the driver says of every GPU.
  std::vector<int> gpus;                     ///< Those that the job holds, in PCI order. Empty for all.
  std::string nccl_ib_hca;
  std::string nics;  ///< As --nics.
  std::string criteria;
  bool gpudirect_anywhere = false;  ///< As where a topology file or NCCL_NET_GDR_LEVEL lets NCCL use it in a socket.
  bool verbs = false;               ///< The job can use the verbs engine on its InfiniBand and RoCE ports.
  bool lone_members = false;        ///< A pair's communicator has its two ends alone.
  std::map<std::pair<int, std::string>, double> slow;  ///< By node and port: the share of its speed that it keeps.
};

Inventory probe_job(const Job& job);

struct Accepted {
  Run run;
  Verdict verdict;

  /// Each warning and failure as "fail slow-nic n2 mlx5_3".
  [[nodiscard]] std::vector<std::string> told() const;
};

/// The acceptance suite.
Accepted accept(const Job& job);

}  // namespace fabricvet::machines
