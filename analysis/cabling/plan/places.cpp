#include "cabling/plan/places.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "fabric/identity.hpp"

namespace fabricvet::cabling {
namespace {

struct PanelLabel {
  int cage = 0;
  int port = 0;
};

/// "3/2", "1/3/2", "IB1/3/2" or "sw3p2".
std::optional<PanelLabel> panel_label(const std::string& text) {
  constexpr int kMostCages = 1000;
  std::string label = lowercase(text);
  if (label.starts_with("ib") || label.starts_with("sw")) label.erase(0, 2);
  std::vector<std::string_view> pieces = split(label, label.find('/') == std::string::npos ? 'p' : '/');
  if (pieces.size() == 3 && pieces.front() == "1") pieces.erase(pieces.begin());
  const auto cage = fabric::whole_number(pieces.front());
  const auto port = fabric::whole_number(pieces.back());
  if (pieces.size() != 2 || !cage || !port || *cage > kMostCages) return std::nullopt;
  return PanelLabel{*cage, *port};
}

/// A cage of a Quantum-2 or later holds two ports. An older switch has one module, and calls its ports "1/1" and on.
void number_ports(const std::vector<CableEnd*>& ends) {
  bool in_cages = true;
  bool in_one_module = true;
  for (const CableEnd* end : ends) {
    const auto label = panel_label(end->port);
    in_cages = in_cages && (!label || label->port <= 2);
    in_one_module = in_one_module && (!label || label->cage == 1);
  }
  for (CableEnd* end : ends) {
    const auto label = panel_label(end->port);
    end->port = fabric::port_key(end->port, end->kind);
    if (label && (in_cages || in_one_module)) end->port = std::to_string(2 * (label->cage - 1) + label->port);
    if (!fabric::whole_number(end->port)) end->port.clear();
  }
}

class DumpNames {
 public:
  explicit DumpNames(Cables dump) {
    for (const Cable& cable : dump) {
      for (const CableEnd* end : {&cable.a, &cable.b}) {
        if (!end->guid.empty()) by_guid_.emplace(end->guid, end);
        if (end->device.empty()) continue;
        by_name_.emplace(lowercase(end->device), end);
        by_name_.emplace(fabric::device_key(end->device, end->kind), end);
      }
    }
  }

  /// Returns an end of that device in the dump, or null.
  const CableEnd* translate(CableEnd& end) const {
    const CableEnd* seen = find(by_guid_, end.guid.empty() ? fabric::guid_in_name(end.device) : end.guid);
    const bool by_guid = seen != nullptr;
    if (seen == nullptr) seen = find(by_name_, lowercase(end.device));
    if (seen == nullptr) seen = find(by_name_, fabric::device_key(end.device, DeviceKind::host));
    if (seen == nullptr) {
      if (!end.device.empty()) end.guid.clear();
      return nullptr;
    }
    end.kind = seen->kind;
    end.device = seen->device;
    end.guid = by_guid || seen->is_switch() ? seen->guid : "";
    if (by_guid && !seen->is_switch()) end.port = seen->port;
    if (seen->is_switch()) end.model = seen->model;
    return seen;
  }

 private:
  using Index = std::unordered_map<std::string, const CableEnd*>;

  static const CableEnd* find(const Index& index, const std::string& key) {
    const auto found = index.find(key);
    return found == index.end() ? nullptr : found->second;
  }

  Index by_guid_;
  Index by_name_;
};

}  // namespace

std::vector<Cable> in_words_of_dump(Cables plan, Cables dump, const fabric::Switches& switches) {
  const DumpNames names(dump);
  std::vector<Cable> cables(plan.begin(), plan.end());
  std::unordered_map<const CableEnd*, std::vector<CableEnd*>> numbered;
  for (Cable& cable : cables) {
    for (CableEnd* end : {&cable.a, &cable.b}) {
      const CableEnd* seen = names.translate(*end);
      if (seen != nullptr && seen->is_switch() && fabric::whole_number(seen->port)) numbered[seen].push_back(end);
    }
  }
  for (const auto& [seen, ends] : numbered) number_ports(ends);
  for (Cable& cable : cables) {
    Work ends = work_on(cable, switches);
    cable.a = std::move(ends.at);
    cable.b = std::move(ends.found);
  }
  return cables;
}

std::string device_of(const CableEnd& end) { return end.device.empty() ? '\t' + end.guid : lowercase(end.device); }

bool may_be_same(const CableEnd& a, const CableEnd& b) {
  if (!a.is_switch() && !a.guid.empty() && !b.guid.empty()) return a.guid == b.guid;
  return device_of(a) == device_of(b) &&
         (a.port.empty() || b.port.empty() || fabric::port_key(a.port, a.kind) == fabric::port_key(b.port, b.kind));
}

}  // namespace fabricvet::cabling
