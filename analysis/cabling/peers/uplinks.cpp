// Each switch's uplinks against those of the same tier and model.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "cabling/rules.hpp"
#include "model/hostlist.hpp"

namespace fabricvet::cabling {
namespace {

struct Uplinked {
  const fabric::Switch* self;
  std::vector<fabric::SwitchLink> uplinks;
};

std::map<int, int> cables_by_peer(const Uplinked& each) {
  std::map<int, int> cables;
  for (const fabric::SwitchLink& link : each.uplinks) ++cables[link.peer];
  return cables;
}

/// The cables that a full peer has and this switch lacks. Empty if the two are cabled too differently to tell. The port
/// is the peer's, if it is free here and the other cables agree.
std::vector<Work> lacking_cables(const Uplinked& each, const Uplinked& full) {
  std::map<int, int> lacking = cables_by_peer(full);
  std::set<std::pair<int, std::string_view>> pattern;
  for (const fabric::SwitchLink& link : full.uplinks) pattern.emplace(link.peer, link.here->port);
  std::set<std::string_view> used;
  bool same_ports = true;
  for (const fabric::SwitchLink& link : each.uplinks) {
    if (--lacking[link.peer] < 0) return {};
    used.insert(link.here->port);
    same_ports = same_ports && pattern.contains({link.peer, link.here->port});
  }
  std::vector<Work> work;
  for (const fabric::SwitchLink& link : full.uplinks) {
    if ((same_ports && used.contains(link.here->port)) || lacking[link.peer]-- <= 0) continue;
    Work& cable = work.emplace_back(Work{.at = *each.self->end, .wanted = *link.there});
    cable.at.port = same_ports ? link.here->port : "";
    cable.wanted.port.clear();
  }
  return work;
}

/// "; it lacks ports 33, 34 to spine01; port 39 to spine04", or "; it lacks 2 to spine01".
std::string name_lacking(const std::vector<Work>& work) {
  std::map<std::string_view, std::vector<std::string_view>, decltype(&natural_less)> ports(natural_less);
  for (const Work& cable : work) ports[cable.wanted.device].push_back(cable.at.port);
  std::vector<std::string> pieces;
  for (auto& [spine, own] : ports) {
    std::sort(own.begin(), own.end(), natural_less);
    const std::string which = fmt::format("port{} {}", own.size() == 1 ? "" : "s", fmt::join(own, ", "));
    pieces.push_back(fmt::format("{} to {}", own.front().empty() ? std::to_string(own.size()) : which, spine));
  }
  return pieces.empty() ? "" : fmt::format("; it lacks {}", fmt::join(pieces, "; "));
}

/// A small leaf with its share of the uplinks, evenly spread, as for storage.
bool is_small_by_design(const Uplinked& each, const Uplinked& full) {
  const std::size_t hosts = each.self->host_cables.size();
  const std::size_t full_hosts = full.self->host_cables.size();
  std::set<int> bundles;
  for (const auto& [peer, cables] : cables_by_peer(each)) bundles.insert(cables);
  return hosts > 0 && 2 * hosts <= full_hosts && each.uplinks.size() * full_hosts >= full.uplinks.size() * hosts &&
         bundles.size() == 1;
}

void check_peer_uplinks(std::vector<Uplinked>& peers, Faults& faults) {
  constexpr std::size_t kMostCablesNamed = 256;
  std::stable_sort(peers.begin(), peers.end(),
                   [](const Uplinked& a, const Uplinked& b) { return a.uplinks.size() > b.uplinks.size(); });
  // A fault only ever takes cables away, so the design is what the best quarter has.
  const bool by_one = peers.size() > 2 && peers.size() <= 4 && peers[0].uplinks.size() > peers[1].uplinks.size() &&
                      peers[0].self->host_cables.size() <= peers[1].self->host_cables.size();
  const std::size_t agreed =
      peers[peers.size() <= 2 ? 0 : std::max<std::size_t>(2, peers.size() / 4) - 1].uplinks.size();
  const std::size_t usual = by_one ? peers[0].uplinks.size() : agreed;
  std::map<std::size_t, std::size_t> having;
  std::map<int, const Uplinked*> full_under;  // By upper switch.
  const Uplinked* any_full = nullptr;
  for (const Uplinked& each : peers) {
    const std::size_t own = each.uplinks.size();
    ++having[std::min(own, usual)];
    if (own != usual) continue;
    if (any_full == nullptr || each.self->host_cables.size() > any_full->self->host_cables.size()) any_full = &each;
    for (const fabric::SwitchLink& link : each.uplinks) full_under.emplace(link.peer, &each);
  }
  for (const Uplinked& each : peers) {
    const std::size_t own = each.uplinks.size();
    if (own >= usual) continue;
    const auto beside = full_under.find(each.uplinks.front().peer);
    std::vector<Work> work;
    if (beside != full_under.end() && usual <= kMostCablesNamed) work = lacking_cables(each, *beside->second);
    const std::string text = fmt::format("{} of {} uplinks{}.", own, usual, name_lacking(work));
    if (work.empty()) work.push_back({.at = {.kind = DeviceKind::fabric_switch, .device = each.self->name()}});
    // Fewer than three quarters, on most switches alike, is another design rather than the same loss on each.
    const bool may_be_design =
        own >= agreed || (having[own] > having[usual] && 4 * own <= 3 * usual) || is_small_by_design(each, *any_full);
    faults.push_back({.code = Code::missing_uplinks,
                      .severity = may_be_design ? Severity::warn : Severity::fail,
                      .subject = each.self->name(),
                      .text = text,
                      .work = std::move(work),
                      .measured = static_cast<double>(own),
                      .expected = static_cast<double>(usual)});
  }
}

/// It may be a fabric of its own, as for storage.
Fault cut_off(const fabric::Switch& leaf, std::size_t usual) {
  return {.code = Code::missing_uplinks,
          .severity = Severity::warn,
          .subject = leaf.name(),
          .text = fmt::format("0 of {} uplinks; its nodes reach no other switch.", usual),
          .work = {{.at = {.kind = DeviceKind::fabric_switch, .device = leaf.name()}}},
          .measured = 0,
          .expected = static_cast<double>(usual)};
}

}  // namespace

void check_uplinks(const fabric::Switches& switches, Faults& faults) {
  std::map<std::tuple<int, int, std::string_view>, std::vector<Uplinked>> peers;
  for (const fabric::Switch& each : switches.all()) {
    std::vector<fabric::SwitchLink> uplinks = switches.uplinks(each);
    const auto is_bundle = [](const fabric::SwitchLink& link) {
      return link.here->port.empty() && link.there->port.empty();
    };
    // A leaf without hosts carries nothing, and a switch without uplinks is the top of its fabric.
    if (uplinks.empty() || (each.tier == 0 && each.host_cables.empty()) ||
        std::any_of(uplinks.begin(), uplinks.end(), is_bundle))
      continue;
    peers[{each.island, each.tier, each.end->model}].push_back({&each, std::move(uplinks)});
  }
  for (auto& [kind, alike] : peers) check_peer_uplinks(alike, faults);
  std::map<std::string_view, std::size_t> usual_of_leaves;  // By model.
  for (const auto& [kind, alike] : peers) {
    if (std::get<1>(kind) == 0) usual_of_leaves.emplace(std::get<2>(kind), alike[alike.size() / 2].uplinks.size());
  }
  for (const fabric::Switch& each : switches.all()) {
    const auto usual = usual_of_leaves.find(each.end->model);
    if (each.links.empty() && !each.host_cables.empty() && usual != usual_of_leaves.end())
      faults.push_back(cut_off(each, usual->second));
  }
}

}  // namespace fabricvet::cabling
