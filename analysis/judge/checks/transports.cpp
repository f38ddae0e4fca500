#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "judge/checks/checks.hpp"

namespace fabricvet::judge {
namespace {

bool mentions(const std::string& text, std::string_view word) { return text.find(word) != std::string::npos; }

/// A rank that leaves its own NIC for a neighbour's runs at full speed alone, and so would hide a dead one.
void check_borrowing(const RunIndex& index, const std::vector<std::set<std::string>>& used,
                     std::vector<Finding>& findings) {
  Sightings borrowing(
      index, {.severity = Severity::warn,
              .code = "nic-unused",
              .part = PartKind::nic,
              .basis = Basis::peers,
              .summary = "NCCL did not use this GPU's own NIC, which is therefore untested.",
              .action = "Check the NIC's state, NCCL_IB_HCA, and NCCL's view of the topology (NCCL_TOPO_DUMP_FILE)."});
  for (int node = 0; node < index.layout().nodes(); ++node) {
    std::set<std::string> on_node;
    for (const int rank : index.layout().on_node(node)) on_node.insert(used[rank].begin(), used[rank].end());
    for (const int rank : index.layout().on_node(node)) {
      const Nic* own = index.machine().nic_of(rank);
      if (own == nullptr || !own->rdma || used[rank].empty() || on_node.contains(own->name)) continue;
      borrowing.add(
          node, index.rank(rank).gpu,
          fmt::format("GPU {} used {} rather than {}.", index.rank(rank).gpu, *used[rank].begin(), own->name));
    }
  }
  borrowing.report(findings);
}

}  // namespace

void check_transports(const RunIndex& index, std::vector<Finding>& findings) {
  const Layout& layout = index.layout();
  std::vector<bool> has_rdma(layout.nodes());
  for (const Nic& nic : index.inventory().nics)
    has_rdma[nic.node] = has_rdma[nic.node] || (nic.rdma && nic.state == "up");
  Sightings sockets(index, {.severity = Severity::fail,
                            .code = "nccl-sockets",
                            .part = PartKind::node,
                            .summary = "NCCL uses sockets, though there is an RDMA port.",
                            .action = "Make the verbs devices and libraries or NCCL's network plugin visible to the "
                                      "job, and check NCCL_IB_DISABLE, NCCL_IB_HCA and NCCL_NET."});
  Sightings no_gdr(index, {.severity = Severity::warn,
                           .code = "no-gpudirect",
                           .part = PartKind::node,
                           .summary = "NCCL's RDMA traffic goes through host memory.",
                           .action = "Load nvidia-peermem or enable DMA-BUF, and check NCCL_NET_GDR_LEVEL."});
  Sightings no_p2p(
      index,
      {.severity = Severity::warn,
       .code = "nccl-no-p2p",
       .part = PartKind::node,
       .summary = "NCCL goes through host memory between GPUs that have NVLink.",
       .action = "Check NCCL_P2P_DISABLE and NCCL_P2P_LEVEL, and that each rank can see all of its node's GPUs."});
  std::vector<std::set<std::string>> used(layout.ranks());
  for (const std::size_t place : index.current()) {
    const Measurement& row = index.row(place);
    const Task& task = row.task;
    if (task.what.engine != Engine::nccl || task.src < 0) continue;
    const auto seen = [&] { return fmt::format("{} went by {}.", describe(task.what), row.transport); };
    if (task.what.test != Test::net) {
      if (index.machine().over_nvlink(task) && (mentions(row.transport, "SHM") || mentions(row.transport, "NET")))
        no_p2p.add(layout.node_of(task.src), -1, seen());
      continue;
    }
    for (const auto& [rank, nics] : {std::pair(task.src, &row.src_nic), std::pair(task.dst, &row.dst_nic)}) {
      const int node = layout.node_of(rank);
      if (nics->empty() || !has_rdma[node]) continue;
      // The transport is that of both ends, so it is the NIC's name that tells which of them fell back.
      const Nic* nic = index.machine().find_nic(node, split(*nics, '+').front());
      if (mentions(row.transport, "NET/Socket")) {
        if (nic == nullptr || !nic->rdma) sockets.add(node, -1, seen());
        continue;
      }
      if (!mentions(row.transport, "GDRDMA")) no_gdr.add(node, -1, seen());
      if (nic == nullptr) continue;
      for (const std::string_view name : split(*nics, '+')) used[rank].emplace(name);
    }
  }
  for (const Sightings* each : {&sockets, &no_gdr, &no_p2p}) each->report(findings);
  check_borrowing(index, used, findings);
}

}  // namespace fabricvet::judge
