#pragma once

#include <functional>
#include <memory>
#include <string>

#include "cli/run_options.hpp"
#include "model/inventory.hpp"
#include "mpi/job.hpp"
#include "ports/backend.hpp"

namespace fabricvet::cli {

/// Under --share-gpu, nodes that are one GPU pretend to be a rack if the user asks for its tests.
void pretend_rack(const plan::Request& request, Rank& rank);

/// Each GPU of a rack exports a little memory, and imports that of the next node. Returns why this rank cannot, as
/// NvlinkDomain::no_imex. `attempt` runs a step that uses the GPU. Collective.
std::string try_sharing_in_rack(mpi::Job& job, const Layout& layout, const std::string& node,
                                const std::unique_ptr<Backend>& backend,
                                const std::function<void(const std::function<void()>&)>& attempt);

/// From what each rank's NCCL could do, to what this rank's is to do. A rack's ranks must all do the same, and where
/// one cannot share memory, NCCL would fail to start with multi-node NVLink. Collective.
Mnnvl agree_on_mnnvl(mpi::Job& job, const Layout& layout, const NvlinkDomain& domain);

}  // namespace fabricvet::cli
