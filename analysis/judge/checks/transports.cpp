// What NCCL chose. Its choices follow the site's settings, so what they cost is never put on a link.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "judge/checks/checks.hpp"
#include "judge/expect/floors.hpp"
#include "judge/remark.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

bool mentions(const std::string& text, std::string_view word) { return text.find(word) != std::string::npos; }

Finding choice_finding(Severity severity, const char* code, const char* summary, const char* action) {
  return {.severity = severity, .code = code, .part = PartKind::node, .summary = summary, .action = action};
}

/// A way that NCCL took at one end of a transfer between nodes, though the machine has a better one.
enum class Detour : std::uint8_t { none, sockets, host_memory };

class TransportCheck {
 public:
  TransportCheck(const RunIndex& index, Verdict& verdict)
      : index_(&index), machine_(&index.machine()), verdict_(&verdict), has_rdma_(index.layout().nodes()) {
    for (const Nic& nic : index.inventory().nics) {
      // A list that leaves no port is the commonest cause of sockets.
      const PortRole role = machine_->role_of(nic);
      const bool fit = role == PortRole::fabric || (role == PortRole::other && nic.choice == PortChoice::excluded);
      if (nic.rdma && nic.state == "up" && fit) has_rdma_[nic.node] = true;
    }
  }

  void find_detours(Detour detour, const Finding& model) const {
    Sightings sightings(*index_, model);
    for (const std::size_t place : index_->current()) {
      const Measurement& row = index_->row(place);
      for (const bool source : {true, false}) {
        if (detour_at(row, source) == detour)
          sightings.add(node_at(row, source), -1, went_by(row, topology::transport_at(row, source)));
      }
    }
    for (const Nic& nic : index_->inventory().nics) {
      if (detour != Detour::host_memory || !machine_->is_tested(nic)) continue;
      const Rank& gpu = index_->rank(machine_->driver_of(nic));
      if (!gpu.no_gpudirect.empty() && topology::allows_gpudirect(gpu, nic))
        sightings.add(nic.node, -1, fmt::format("Verbs used host memory, since {}.", gpu.no_gpudirect));
    }
    std::vector<Finding> causes;
    sightings.report(causes);
    for (Finding& cause : causes) {
      std::erase_if(verdict_->findings, [&](const Finding& slow) {
        if (!explains(cause, detour, slow)) return false;
        cause.severity = std::max(cause.severity, slow.severity);
        cause.evidence.push_back(fmt::format("That explains {} {} where {} is expected.", format_figure(slow.measured),
                                             slow.unit, format_figure(slow.expected)));
        return true;
      });
      verdict_->findings.push_back(std::move(cause));
    }
  }

  void find_staged_pairs() const {
    Sightings staged(
        *index_, choice_finding(
                     Severity::warn, "nccl-no-p2p", "NCCL goes through host memory between GPUs that have NVLink.",
                     "Check NCCL_P2P_DISABLE and NCCL_P2P_LEVEL, and that each rank can see all of its node's GPUs."));
    for (const std::size_t place : index_->current()) {
      const Measurement& row = index_->row(place);
      if (row.task.what.engine != Engine::nccl || row.task.what.test != Test::p2p) continue;
      if (machine_->over_nvlink(row.task) && (mentions(row.transport, "SHM") || mentions(row.transport, "NET")))
        staged.add(node_at(row, true), -1, went_by(row, row.transport));
    }
    staged.report(verdict_->findings);
  }

  /// A rank that leaves its own NIC for a neighbour's runs at full speed alone, and so would hide a dead one.
  void find_unused_nics() const {
    Sightings unused(
        *index_,
        {.severity = Severity::warn,
         .code = "nic-unused",
         .part = PartKind::nic,
         .basis = Basis::peers,
         .summary = "NCCL did not use this GPU's own NIC.",
         .action = "Check the NIC's state, NCCL_IB_HCA, and NCCL's view of the topology (NCCL_TOPO_DUMP_FILE)."});
    std::vector<const topology::PortUse*> uses(index_->layout().ranks());
    for (const std::size_t place : index_->current()) {
      const Measurement& row = index_->row(place);
      if (row.task.what.test == Test::net && row.task.src_port < 0 && !row.src_nic.empty())
        uses[row.task.src] = &machine_->port_use(row, true);
    }
    for (int rank = 0; rank < std::ssize(uses); ++rank) {
      if (uses[rank] == nullptr || !uses[rank]->known) continue;
      const Rank& gpu = index_->rank(rank);
      // NCCL passes over a card with a slow port, and that has been told.
      const auto has_failed = [&](const Finding& each) {
        return each.severity == Severity::fail && each.part == PartKind::nic &&
               each.nodes.front() == index_->node_of(rank).name &&
               std::count(each.gpus.begin(), each.gpus.end(), gpu.gpu) > 0;
      };
      for (const Nic* own : machine_->own_nics(rank)) {
        // A port that was merely named may be nearest to no GPU.
        const bool is_as_near =
            topology::nearness(gpu, *own).coarse() >= topology::nearness(gpu, *uses[rank]->nics.front()).coarse();
        if (own->rdma && own->state == "up" && !machine_->is_used(*own) && is_as_near &&
            std::none_of(verdict_->findings.begin(), verdict_->findings.end(), has_failed))
          unused.add(*own, fmt::format("GPU {} used {} rather than {}.", gpu.gpu, uses[rank]->names, own->name));
      }
    }
    unused.report(verdict_->findings);
  }

  /// Tells of the rows that fit, if any do. They make the acceptance suite incomplete, unless verbs have tested
  /// their ports.
  void find_untested(const Finding& model, const char* gap, const auto& evidence_in) const {
    Sightings sightings(*index_, model);
    bool any = false;
    for (const std::size_t place : index_->current()) {
      const Measurement& row = index_->row(place);
      if (row.task.what.engine != Engine::nccl || row.task.src < 0) continue;
      for (const bool source : {true, false}) {
        const std::string evidence = evidence_in(row, source, place);
        if (!evidence.empty()) sightings.add(node_at(row, source), -1, evidence);
        if (evidence.empty() || any) continue;
        const std::vector<const Nic*> own = machine_->own_nics(row.task.end(source).rank);
        any = row.task.what.test != Test::net || own.empty() ||
              !std::all_of(own.begin(), own.end(), [&](const Nic* nic) { return machine_->has_met_partner(*nic); });
      }
    }
    sightings.report(verdict_->findings);
    if (any && index_->is_whole_acceptance()) verdict_->gaps.emplace_back(gap);
  }

  [[nodiscard]] int node_at(const Measurement& row, bool source) const {
    return index_->layout().node_of(source ? row.task.src : row.task.dst);
  }

  static std::string went_by(const Measurement& row, const std::string& transport) {
    return fmt::format("{} went by {}.", describe(row.task.what), transport);
  }

 private:
  [[nodiscard]] Detour detour_at(const Measurement& row, bool source) const {
    if (row.task.what.test != Test::net || row.task.src_port >= 0 || (source ? row.src_nic : row.dst_nic).empty() ||
        !has_rdma_[node_at(row, source)])
      return Detour::none;
    const topology::PortUse& use = machine_->port_use(row, source);
    // Where the transport is that of both ends, it is the NIC's name that tells which of them fell back.
    if (mentions(topology::transport_at(row, source), "NET/Socket"))
      return use.known && use.nics.front()->rdma ? Detour::none : Detour::sockets;
    return use.gpudirect && !row.transport.empty() && !topology::has_gpudirect(row, source) ? Detour::host_memory
                                                                                            : Detour::none;
  }

  [[nodiscard]] bool explains(const Finding& cause, Detour detour, const Finding& slow) const {
    if (!slow.code.starts_with("slow-") || slow.severity == Severity::info || slow.row < 0) return false;
    const bool same_place = cause.nodes.empty()
                                ? slow.nodes.empty() && slow.leaf.empty()
                                : std::count(slow.nodes.begin(), slow.nodes.end(), cause.nodes.front()) > 0;
    const Measurement& row = index_->row(slow.row);
    return same_place && (detour_at(row, true) == detour || detour_at(row, false) == detour);
  }

  const RunIndex* index_;
  const topology::Machine* machine_;
  Verdict* verdict_;
  std::vector<bool> has_rdma_;
};

/// What NCCL is slow in throughout the cluster is not the hardware's fault until it is so with NCCL's defaults.
void put_down_to_settings(const RunIndex& index, Verdict& verdict) {
  std::vector<std::string> settings;
  for (const char* name : kLimitingNcclSettings) {
    const auto found = index.run().provenance.find(std::string("env.") + name);
    if (found != index.run().provenance.end() && !found->second.empty() && found->second != "0")
      settings.push_back(fmt::format("{}={}", name, found->second));
  }
  bool any = false;
  for (Finding& slow : verdict.findings) {
    if (settings.empty() || (slow.code != "slow-cluster" && slow.code != "slow-software") ||
        slow.basis != Basis::hardware || slow.row < 0 || index.task(slow.row).what.engine != Engine::nccl) {
      continue;
    }
    any = any || (slow.severity == Severity::fail && slow.code == "slow-cluster");
    slow.severity = Severity::warn;
    add_remark(slow, fmt::format("The job has {}, which can cause this.", fmt::join(settings, " ")));
    slow.action = "Test again without those settings.";
  }
  if (any)
    verdict.gaps.emplace_back(
        "the job's NCCL settings may be what makes NCCL slow, so the hardware's full rate was not confirmed");
}

}  // namespace

void check_transports(const RunIndex& index, Verdict& verdict) {
  if (!index.has_plan()) return;
  const TransportCheck check(index, verdict);
  check.find_detours(Detour::sockets,
                     choice_finding(Severity::fail, "nccl-sockets", "NCCL uses sockets, though there is an RDMA port.",
                                    "Make the verbs devices and libraries or NCCL's network plugin visible to the job, "
                                    "and check NCCL_IB_DISABLE, NCCL_IB_HCA and NCCL_NET."));
  check.find_detours(Detour::host_memory,
                     choice_finding(Severity::warn, "no-gpudirect", "RDMA traffic goes through host memory.",
                                    "Load nvidia-peermem or enable DMA-BUF, and check NCCL_NET_GDR_LEVEL."));
  check.find_staged_pairs();
  check.find_unused_nics();
  const auto is_plain_pair = [&](std::size_t place) {
    return index.task(place).what.test == Test::net && index.steadiness(place) == Steadiness::plain;
  };
  std::set<int> enough;  // Counts of channels with which some pair reached its floor all the same.
  for (const std::size_t place : index.current()) {
    const Measurement& row = index.row(place);
    if (is_plain_pair(place) && row.gbps > row.channels * thresholds::kNetChannelGbps &&
        has_few_channels(index.machine(), row) && !lacks_channels(index.machine(), row))
      enough.insert(row.channels);
  }
  check.find_untested(
      choice_finding(
          Severity::warn, "few-channels", "NCCL had too few channels to reach the NICs' rate.",
          "Unset NCCL_NCHANNELS_PER_NET_PEER, NCCL_MAX_NCHANNELS and NCCL_MAX_CTAS, or use NCCL 2.28 or later."),
      "NCCL had too few channels to test some NICs at their rate",
      [&](const Measurement& row, bool, std::size_t place) {
        if (!is_plain_pair(place) || enough.contains(row.channels) || !lacks_channels(index.machine(), row))
          return std::string();
        return fmt::format("{} had {}.", describe(row.task.what), counted(row.channels, "channel"));
      });
  check.find_untested(
      choice_finding(Severity::warn, "nic-bypassed", "NCCL went between nodes by NVLink, and not by the NICs.",
                     "Use NCCL 2.29.7 or later, or set NCCL_MNNVL_ENABLE=0."),
      "some NICs carried nothing, since NCCL went by NVLink", [&](const Measurement& row, bool, std::size_t) {
        return row.task.what.test == Test::net && !topology::went_by_network(row)
                   ? TransportCheck::went_by(row, row.transport)
                   : "";
      });
  check.find_untested(choice_finding(Severity::warn, "nccl-log",
                                     "NCCL's log does not show its transport or NIC, so neither was checked.",
                                     "Use a version of NCCL that fabricvet knows, and report this one."),
                      "NCCL's log could not be read, so a NIC that it avoided would not show",
                      [&](const Measurement& row, bool source, std::size_t) {
                        const bool lacks_nic = row.task.what.test == Test::net && topology::went_by_network(row) &&
                                               (source ? row.src_nic : row.dst_nic).empty();
                        if (!row.transport.empty() && !lacks_nic) return std::string();
                        return fmt::format("It is NCCL {}.", index.inventory().nodes[check.node_at(row, source)].nccl);
                      });
  put_down_to_settings(index, verdict);
}

}  // namespace fabricvet::judge
