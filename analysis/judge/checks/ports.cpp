// The fabric's ports against those in the same place on like nodes. Names follow the order of discovery, so they
// differ.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "judge/checks/checks.hpp"

namespace fabricvet::judge {
namespace {

Finding port_finding(Severity severity, const char* code, const char* summary, Basis basis = Basis::peers) {
  return {.severity = severity,
          .code = code,
          .part = PartKind::nic,
          .basis = basis,
          .unit = std::string_view(code) == "port-rate" ? "Gb/s" : "",
          .summary = summary,
          .action = "Check the port with ibstat or ethtool, its cable and optics, and the switch port."};
}

/// The nodes with one model of GPU, and their RDMA ports.
struct LikeNodes {
  std::vector<int> nodes;
  std::map<std::string, std::vector<const Nic*>> places;
};

class PortCheck {
 public:
  explicit PortCheck(const RunIndex& index)
      : machine_(&index.machine()),
        down_(index,
              port_finding(Severity::fail, "port-down", "a port is down or missing, but is up on identical nodes.")),
        required_(index,
                  port_finding(Severity::fail, "port-down", "a port that --nics names is down.", Basis::criteria)),
        mostly_down_(index,
                     port_finding(Severity::warn, "port-down", "a port is down, but is up on a few identical nodes.")),
        slow_(index, port_finding(Severity::fail, "port-rate", "a port has negotiated a lower rate than its peers.")),
        slow_everywhere_(index,
                         port_finding(Severity::warn, "port-rate", "a port has a lower rate than the node's others.")),
        ports_(index.layout().nodes()),
        of_gpus_(index.layout().nodes()) {
    for (const Nic& nic : index.inventory().nics) {
      if (nic.rdma) ports_[nic.node].push_back(&nic);
      if (!nic.rdma || !machine_->is_fabric(nic)) continue;
      for (const int gpu : {machine_->gpu_of(nic), kAllGpus}) {
        ++of_gpus_[nic.node][gpu].all;
        of_gpus_[nic.node][gpu].up += int{nic.state == "up"};
      }
    }
  }

  void look(const LikeNodes& like) {
    Usual<std::string> of_card;
    for (const auto& [place, nics] : like.places) {
      for (const Nic* nic : nics) of_card.count(nic->card, is_live(nic) ? nic->rate_gbit : -1);
    }
    for (const auto& [place, nics] : like.places) {
      const auto up = std::count_if(nics.begin(), nics.end(), [](const Nic* nic) { return nic->state == "up"; });
      const bool is_rare = 2 * nics.size() <= like.nodes.size();
      look_at_rates(nics, of_card);
      for (const Nic* nic : nics) {
        if (nic->state == "up" || nic->state.empty() || !machine_->is_fabric(*nic)) continue;
        const std::string state = fmt::format("{} is {}.", nic->name, nic->state);
        const auto better = is_rare ? std::max(up, nodes_with_more_up(*nic, like)) : up;
        if (2 * better >= std::ssize(like.nodes) || machine_->is_used(*nic)) {
          down_.add(*nic, state);
        } else if (nic->choice == PortChoice::required) {
          required_.add(*nic, state);
        } else if (better > 0) {
          mostly_down_.add(*nic, state);
        }
      }
      const auto live = std::find_if(nics.begin(), nics.end(), [&](const Nic* nic) { return is_live(nic); });
      if (live == nics.end() || 2 * up < std::ssize(like.nodes) || nics.size() >= like.nodes.size()) continue;
      for (const int node : like.nodes) look_for(**live, node);
    }
  }

  void report(std::vector<Finding>& findings) const {
    for (const Sightings* each : {&down_, &required_, &mostly_down_, &slow_, &slow_everywhere_}) each->report(findings);
  }

 private:
  static constexpr int kAllGpus = -2;

  struct Count {
    int all = 0;
    int up = 0;
  };

  [[nodiscard]] bool is_live(const Nic* nic) const { return nic->state == "up" && machine_->is_fabric(*nic); }

  [[nodiscard]] Count count_at(int node, int gpu) const {
    const auto found = of_gpus_[node].find(gpu);
    return found == of_gpus_[node].end() ? Count{} : found->second;
  }

  /// For a port at an address that other nodes lack: those on which its GPU is better off.
  [[nodiscard]] std::ptrdiff_t nodes_with_more_up(const Nic& nic, const LikeNodes& like) const {
    const int gpu = machine_->gpu_of(nic);
    return std::count_if(like.nodes.begin(), like.nodes.end(),
                         [&](int node) { return count_at(node, gpu).up > count_at(nic.node, gpu).up; });
  }

  void look_at_rates(const std::vector<const Nic*>& nics, Usual<std::string>& of_card) {
    Usual<std::string> here;
    for (const Nic* nic : nics) here.count("", is_live(nic) ? nic->rate_gbit : -1);
    for (const Nic* nic : nics) {
      // An older file does not tell which ports are of one kind of card.
      const double usual = std::fmax(here.of(""), nic->card.empty() ? kUnknown : of_card.of(nic->card));
      if (!is_live(nic) || nic->rate_gbit <= 0 || !(nic->rate_gbit < usual)) continue;
      // What all like nodes have may be design.
      (nic->rate_gbit >= here.of("") ? slow_everywhere_ : slow_)
          .add(*nic, fmt::format("{} runs at {} Gb/s.", nic->name, nic->rate_gbit), nic->rate_gbit, usual);
    }
  }

  void look_for(const Nic& like, int node) {
    const auto is_there = [&](const Nic* nic) { return nic->place() == like.place(); };
    if (std::any_of(ports_[node].begin(), ports_[node].end(), is_there)) return;
    // With as many ports of the fabric as the others, a node merely has them elsewhere.
    for (const int gpu : {machine_->gpu_of(like), kAllGpus}) {
      if (count_at(node, gpu).all >= count_at(like.node, gpu).all) return;
    }
    const std::string where = like.pci.empty() ? "" : fmt::format(" at {}", like.pci);
    down_.add(node, machine_->gpu_of(like),
              fmt::format("The port that identical nodes have{} as {} is missing.", where, like.name));
  }

  const topology::Machine* machine_;
  Sightings down_;
  Sightings required_;
  Sightings mostly_down_;
  Sightings slow_;
  Sightings slow_everywhere_;
  std::vector<std::vector<const Nic*>> ports_;  ///< By node: the RDMA ports of any role.
  std::vector<std::map<int, Count>> of_gpus_;   ///< By node and GPU: those of the fabric.
};

/// GPUs that share a NIC, or reach one across the host, get less from it by design.
void note_shared_nics(const RunIndex& index, std::vector<Finding>& findings) {
  Sightings shared(index, {.code = "shared-nic",
                           .part = PartKind::nic,
                           .summary = "by design, not every GPU has a NIC of its own nearby."});
  for (int rank = 0; index.run().source != Source::cpu && !index.run().share_gpu && rank < index.layout().ranks();
       ++rank) {
    const Nic* nic = index.machine().nic_of(rank);
    const Rank& gpu = index.rank(rank);
    if (nic == nullptr || !nic->rdma || index.layout().nodes() == 1) continue;
    if (index.machine().gpu_of(*nic) != gpu.gpu || topology::nearness(gpu, *nic).numa < 0)
      shared.add(gpu.node, gpu.gpu, fmt::format("The nearest to GPU {} is {}.", gpu.gpu, nic->name));
  }
  shared.report(findings);
}

/// A connection takes the lower MTU of its two ports, and small packets carry less.
void check_mtus(const RunIndex& index, std::vector<Finding>& findings) {
  Finding model = port_finding(Severity::warn, "port-mtu", "a port's MTU differs from the rest of the fabric.");
  model.unit = "B";
  model.action = "Set the same MTU on all ports and their switch ports. RoCE needs 4200 on the interface for 4096.";
  Sightings odd(index, model);
  std::map<std::string_view, std::map<int, int>> counts;
  const auto counts_for = [&](const Nic& nic) { return nic.mtu > 0 && index.machine().is_fabric(nic); };
  for (const Nic& nic : index.inventory().nics) {
    if (counts_for(nic)) ++counts[nic.link_layer][nic.mtu];
  }
  for (const Nic& nic : index.inventory().nics) {
    if (!counts_for(nic)) continue;
    if (const int usual = commonest(counts[nic.link_layer]); nic.mtu != usual)
      odd.add(nic, fmt::format("{} has an MTU of {}, where most have {}.", nic.name, nic.mtu, usual), nic.mtu, usual);
  }
  odd.report(findings);
}

}  // namespace

void check_ports(const RunIndex& index, std::vector<Finding>& findings) {
  if (!index.run().logs.empty()) return;  // They show only the ports that were tested, and no state.
  const Layout& layout = index.layout();
  std::vector<std::string_view> models(layout.nodes());
  for (const Rank& rank : index.inventory().ranks)
    models[rank.node] = std::max<std::string_view>(models[rank.node], rank.model);
  std::map<std::string_view, LikeNodes> kinds;
  for (int node = 0; node < layout.nodes(); ++node) kinds[models[node]].nodes.push_back(node);
  for (const Nic& nic : index.inventory().nics) {
    if (nic.rdma) kinds[models[nic.node]].places[nic.place()].push_back(&nic);
  }
  PortCheck check(index);
  for (const auto& [model, like] : kinds) check.look(like);
  check.report(findings);
  check_mtus(index, findings);
  note_shared_nics(index, findings);
}

}  // namespace fabricvet::judge
