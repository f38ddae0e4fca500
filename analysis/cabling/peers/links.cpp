// Each link by itself: its rate, its state, and whether it leads anywhere.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cabling/rules.hpp"
#include "fabric/identity.hpp"
#include "fabric/rates.hpp"

namespace fabricvet::cabling {
namespace {

bool joins_itself(const Cable& cable) {
  return !cable.a.device.empty() && cable.a.device == cable.b.device && cable.a.kind == cable.b.kind;
}

/// Links between the same models of adapter or switch.
class LinkPeers {
 public:
  void add(const Cable& cable) {
    Rate& rate = rates_[fabric::data_rate(cable)];
    rate.example = &cable;
    ++rate.links;
    ++links_;
    for (const std::string& set : sets_of(cable)) {
      Set& known = sets_[set];
      known.best = std::max(known.best, fabric::data_rate(cable));
      ++known.links;
    }
    if (!cable.a.is_switch())
      most_ports_ = std::max(most_ports_, ++ports_[cable.a.device] * int{!cable.a.device.empty()});
  }

  /// A faster peer, and what it means for the cable; null if too few are faster to tell.
  [[nodiscard]] std::pair<const Cable*, Severity> judge(const Cable& cable) const {
    const Rate* usual = nullptr;
    int faster = 0;
    for (auto above = rates_.upper_bound(fabric::data_rate(cable)); above != rates_.end(); ++above) {
      faster += above->second.links;
      if (usual == nullptr || above->second.links > usual->links) usual = &above->second;
    }
    if (usual == nullptr || 10 * faster < links_ || (faster == 1 && links_ > 2)) return {nullptr, Severity::info};
    const bool is_sure = faster >= 2 && 2 * faster >= links_ && !may_be_design(cable);
    return {usual->example, is_sure ? Severity::fail : Severity::warn};
  }

 private:
  struct Rate {
    const Cable* example = nullptr;
    int links = 0;
  };
  struct Set {
    double best = 0;
    int links = 0;
  };

  /// The sets of links that may be slower on purpose: one port of every node, the nodes of one kind, and, where models
  /// are not told, all those of one switch.
  static std::vector<std::string> sets_of(const Cable& cable) {
    std::vector<std::string> sets;
    for (const CableEnd* end : {&cable.a, &cable.b}) {
      if (end->is_switch() && end->model.empty()) sets.push_back("switch " + end->device);
      if (end->is_switch() || end->device.empty()) continue;
      sets.push_back("port " + fabric::port_key(end->port, end->kind));
      sets.push_back("nodes " + fabric::family_of(end->device));
    }
    return sets;
  }

  [[nodiscard]] bool may_be_design(const Cable& cable) const {
    constexpr int kFewestForPattern = 3;
    if (cable.width == 1) return false;
    // A login or storage node among compute nodes.
    const bool is_small =
        !cable.a.is_switch() && !cable.a.device.empty() && 2 * ports_.at(cable.a.device) <= most_ports_;
    const std::vector<std::string> sets = sets_of(cable);
    return std::any_of(sets.begin(), sets.end(), [&](const std::string& name) {
      const Set& set = sets_.at(name);
      return set.best <= fabric::data_rate(cable) &&
             (set.links >= kFewestForPattern || (is_small && name.starts_with("nodes ")));
    });
  }

  std::map<double, Rate> rates_;
  std::map<std::string, Set> sets_;
  std::map<std::string_view, int> ports_;  ///< By host.
  int most_ports_ = 0;
  int links_ = 0;
};

Fault link_fault(Code code, Severity severity, Basis basis, const Work& work, std::string_view state) {
  return {.code = code,
          .severity = severity,
          .basis = basis,
          .subject = fabric::name_of_end(work.at),
          .text = fmt::format("the link to {} {}.", fabric::name_of_end(work.found), state),
          .work = {work}};
}

void check_states(Cables cables, const fabric::Switches& switches, Faults& faults) {
  // Where none is active, there is no subnet manager yet, and that is no cable's fault.
  const bool any_active = std::any_of(cables.begin(), cables.end(), [](const Cable& cable) { return !cable.inactive; });
  for (const Cable& cable : cables) {
    if (!cable.inactive) continue;
    faults.push_back(link_fault(Code::link_inactive, any_active ? Severity::fail : Severity::info, Basis::hardware,
                                work_on(cable, switches), "is not active"));
  }
}

}  // namespace

void check_links(Cables cables, const fabric::Switches& switches, std::span<const Cable* const> planned,
                 Faults& faults) {
  const auto kind_of = [](const Cable& cable) {
    return std::tuple(cable.a.kind, std::min(cable.a.model, cable.b.model), std::max(cable.a.model, cable.b.model));
  };
  const auto has_peers = [](const Cable& cable) { return cable.rate_gbit > 0 && !joins_itself(cable); };
  std::map<decltype(kind_of({})), LinkPeers> peers;
  std::map<std::string_view, const Cable*> slowest_to_host;  // By switch.
  for (const Cable& cable : cables) {
    if (!has_peers(cable)) continue;
    peers[kind_of(cable)].add(cable);
    if (cable.a.is_switch()) continue;
    const Cable*& slowest = slowest_to_host.try_emplace(cable.b.device, &cable).first->second;
    if (fabric::data_rate(cable) < fabric::data_rate(*slowest)) slowest = &cable;
  }
  // Where all links of a kind have the same fault, they have no better peer. A link to an older leaf has its rate.
  const auto faster_host_link = [&](const Cable& cable) -> const Cable* {
    const Cable* faster = nullptr;
    for (const CableEnd* end : {&cable.a, &cable.b}) {
      const auto found = slowest_to_host.find(end->device);
      if (found == slowest_to_host.end()) continue;
      faster = found->second;
      if (fabric::data_rate(*faster) <= fabric::data_rate(cable)) return nullptr;
    }
    return cable.a.is_switch() ? faster : nullptr;
  };
  for (std::size_t i = 0; i < cables.size(); ++i) {
    const Cable& cable = cables[i];
    if (!has_peers(cable)) continue;
    const auto add = [&](Severity severity, Basis basis, const Cable& better, std::string_view whose) {
      const std::string state =
          fmt::format("runs at {}; {} {}", fabric::name_of_rate(cable), whose, fabric::name_of_rate(better));
      Fault& fault = faults.emplace_back(link_fault(Code::link_rate, severity, basis, work_on(cable, switches), state));
      fault.measured = cable.rate_gbit;
      fault.expected = better.rate_gbit;
    };
    const Cable* plan = planned.empty() || planned[i] == nullptr || planned[i]->rate_gbit <= 0 ? nullptr : planned[i];
    const auto [peer, severity] = peers.at(kind_of(cable)).judge(cable);
    if (plan != nullptr &&
        (plan->speed.empty() ? cable.rate_gbit : fabric::data_rate(cable)) < fabric::data_rate(*plan)) {
      add(Severity::fail, Basis::criteria, *plan, "the plan has");
    } else if (plan != nullptr && plan->source == CableSource::plan) {
      continue;  // It has the rate that was ordered. An earlier dump may merely have had the same fault.
    } else if (peer != nullptr) {
      add(severity, Basis::peers, *peer, "its peers at");
    } else if (cable.best_rate_gbit > 0) {
      add(Severity::warn, Basis::hardware, {.rate_gbit = cable.best_rate_gbit}, "both ends can do");
    } else if (const Cable* to_host = faster_host_link(cable)) {
      add(cable.width == 1 ? Severity::fail : Severity::warn, Basis::peers, *to_host, "the leaf's nodes have");
    }
  }
  check_states(cables, switches, faults);
}

void check_loops(Cables cables, const fabric::Switches& switches, Faults& faults) {
  // Where half the switches of a tier are joined to each other, that is the design: a mesh, or pairs.
  std::map<int, int> joined_less_others;
  for (const fabric::Switch& each : switches.all()) {
    const auto stays_in_tier = [&](const fabric::SwitchLink& link) {
      return switches.all()[link.peer].tier == each.tier;
    };
    joined_less_others[each.tier] += std::any_of(each.links.begin(), each.links.end(), stays_in_tier) ? 1 : -1;
  }
  for (const Cable& cable : cables) {
    const bool in_itself = joins_itself(cable);
    if (!in_itself && !(cable.a.is_switch() && cable.b.is_switch())) continue;
    if (!in_itself) {
      const int tier = switches.find(cable.a.device)->tier;
      if (tier != switches.find(cable.b.device)->tier || joined_less_others[tier] > 0 || switches.all().size() < 4)
        continue;
    }
    faults.push_back(link_fault(Code::loop, Severity::warn, Basis::hardware, work_on(cable, switches),
                                in_itself ? "leads back to where it starts" : "joins two switches of one tier"));
  }
}

}  // namespace fabricvet::cabling
