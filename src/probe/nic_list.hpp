#pragma once

// Lists of ports in the syntax of NCCL_IB_HCA, such as "mlx5", "=mlx5_0:1,mlx5_3" or "^mlx5_bond".

#include <span>
#include <string>

#include "model/hardware.hpp"

namespace fabricvet::probe {

/// Throws UsageError for a list that cannot be read.
void require_nic_list(const std::string& list);

/// Sets the choice of one node's RDMA ports from the NCCL_IB_HCA of each of its ranks, or else from --nics.
void choose_nics(std::span<const std::string> of_ranks, const std::string& option, std::span<Nic> nics);

/// Throws UsageError if --nics has an entry that no port of the job matches, or leaves no port.
void require_listed_nics(const std::string& option, std::span<const Nic> nics);

}  // namespace fabricvet::probe
