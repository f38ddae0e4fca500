#include "nccl_log/connections.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tuple>

#include "nccl_log/log.hpp"
#include "nccl_log/text.hpp"

namespace fabricvet::nccl_log {
namespace {

constexpr int kCollectiveIndex = 0;
constexpr int kSendRecvIndex = 1;

std::set<std::string> nics_of(const Connection& link, const NicNames& names) {
  std::set<std::string> nics;
  const auto found = names.find({link.network, link.device});
  if (found == names.end()) return nics;
  for (auto name : split(found->second, '+')) {
    // NCCL's name for a NIC's second PCI path, which sysfs does not list apart.
    constexpr std::string_view kDataDirect = "_dma";
    if (name.ends_with(kDataDirect)) name.remove_suffix(kDataDirect.size());
    nics.emplace(name);
  }
  return nics;
}

void index_the_rest(Connections& connections, int index) {
  for (auto& entry : connections.entries) {
    if (entry.link.index < 0) entry.link.index = index;
  }
}

struct Usage {
  std::set<std::string> transports;
  std::set<std::string> nics;
  std::set<int> channels;
};

Usage usage_of(const Connections& connections, const auto& selects) {
  Usage usage;
  for (const auto& entry : connections.entries) {
    if (!selects(entry.link)) continue;
    usage.transports.insert(entry.link.transport);
    usage.nics.insert(entry.nics.begin(), entry.nics.end());
    usage.channels.insert(entry.link.channel);
  }
  return usage;
}

bool serves_send_recv(const Connection& link) { return link.index != kCollectiveIndex; }

std::string joined(const std::set<std::string>& words) { return fmt::format("{}", fmt::join(words, "+")); }

}  // namespace

bool Connections::take(std::string_view message, NicNames& names) {
  if (const auto chosen = parse_tuning(message)) {
    tuning = *chosen;
  } else if (const auto link = parse_link(message)) {
    entries.push_back({*link, nics_of(*link, names)});
    return true;
  } else if (const auto size = parse_ranks(message)) {
    ranks = *size;
    return true;
  } else if (message.starts_with("Connected ")) {
    // "Connected all rings" and its like follow the connections of collectives, and never those of send/recv.
    index_the_rest(*this, kCollectiveIndex);
  } else {
    for (const auto& device : parse_devices(message)) names[{device.network, device.number}] = device.name;
  }
  return false;
}

void Connections::restart() {
  tuning = {};
  index_the_rest(*this, kSendRecvIndex);
}

void annotate_transfer(const Connections& connections, int from, int to, int own, Measurement& row) {
  row.algorithm = "P2P";
  const auto between = [&](const Connection& link) { return link.from == from && link.to == to; };
  auto usage = usage_of(connections, [&](const Connection& link) { return between(link) && serves_send_recv(link); });
  if (!usage.channels.empty()) {
    row.channels = static_cast<std::int32_t>(usage.channels.size());
  } else {
    // The collectives' connections show the way to the peer, but not how many channels send/recv has.
    usage = usage_of(connections, between);
  }
  if (usage.transports.empty()) return;
  row.transport = joined(usage.transports);
  if (usage.nics.empty() && !row.transport.starts_with("NET")) return;
  if (own == from) std::tie(row.src_nic, row.src_transport) = std::pair(joined(usage.nics), row.transport);
  if (own == to) std::tie(row.dst_nic, row.dst_transport) = std::pair(joined(usage.nics), row.transport);
}

void annotate_collective(const Connections& connections, Measurement& row) {
  const Op op = row.task.what.op;
  const bool send_recv = op == Op::alltoall || op == Op::gather || op == Op::scatter || op == Op::sendrecv;
  if (send_recv) row.algorithm = "P2P";
  if (connections.ranks == 1 || row.ranks == 1) {
    row.transport = "local";
    return;
  }
  auto usage = usage_of(connections, [&](const Connection& link) { return serves_send_recv(link) == send_recv; });
  if (!send_recv) {
    row.algorithm = connections.tuning.algorithm;
    row.protocol = connections.tuning.protocol;
    row.channels = connections.tuning.channels;
    // Multicast through the NVSwitch has no connections to log. Symmetric kernels that use it have "MC" in their names.
    if (row.algorithm.starts_with("NVLS") || (row.algorithm == kSymmetric && contains(row.protocol, "MC")))
      usage.transports.emplace("NVLS");
  }
  row.transport = joined(usage.transports);
  row.src_nic = joined(usage.nics);
}

}  // namespace fabricvet::nccl_log
