#include <algorithm>
#include <cmath>

#include "judge/contract/contract.hpp"
#include "judge/expect/floors.hpp"

namespace fabricvet::judge {
namespace {

/// NaN if either is.
double lesser_rate(double a, double b) { return std::isnan(a) || std::isnan(b) ? kUnknown : std::min(a, b); }

double host_line_rate(const topology::Machine& machine, int rank) {
  const Rank& gpu = machine.rank(rank);
  if (gpu.c2c) return c2c_line_gbps(gpu);
  if (const double line = pcie_capable_gbps(gpu.pcie); line > 0) return line;
  const GpuSpec* spec = machine.spec(rank);
  return spec != nullptr && spec->pcie_gen > 0 ? pcie_line_gbps(spec->pcie_gen, spec->pcie_lanes) : kUnknown;
}

double pair_line_rate(const topology::Machine& machine, const Task& task) {
  if (!machine.over_nvlink(task))
    return lesser_rate(host_line_rate(machine, task.src), host_line_rate(machine, task.dst));
  const Rank& source = machine.rank(task.src);
  const GpuSpec* spec = machine.spec(task.src);
  if (const auto floor = nvlink_floor(spec, source, find_link(machine.inventory(), task.src, task.dst)))
    return floor->line_gbps;
  return presumed_nvlink_gbps(spec, machine.layout().on_node(source.node).size());
}

double ports_line_rate(const topology::Machine& machine, const Measurement& row, bool source) {
  const auto rate_of = [](const Nic& nic) { return nic.rate_gbit > 0 ? nic.rate_gbit / 8.0 : kUnknown; };
  if (const End end = row.task.end(source); end.port >= 0) return rate_of(machine.inventory().nics[end.port]);
  const topology::PortUse& use = machine.port_use(row, source);
  double sum = use.known && !use.nics.empty() && topology::went_by_network(row) ? 0 : kUnknown;
  for (const Nic* nic : use.nics) sum += rate_of(*nic);
  return sum;
}

}  // namespace

double line_rate_of(const topology::Machine& machine, const Measurement& row) {
  const Task& task = row.task;
  if (task.what.test == Test::collective) return kUnknown;
  if (task.what.test == Test::net)
    return lesser_rate(ports_line_rate(machine, row, true), ports_line_rate(machine, row, false));
  if (task.src != task.dst) return pair_line_rate(machine, task);
  if (task.what.op == Op::h2d || task.what.op == Op::d2h) return host_line_rate(machine, task.src);
  return task.what.test == Test::local ? local_copy_line_gbps(machine.rank(task.src)) : kUnknown;
}

}  // namespace fabricvet::judge
