#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "cabling/audit.hpp"
#include "fabric/rates.hpp"

namespace fabricvet::cabling {

struct Shape {
  int pods = 1;  ///< More than one are joined by cores.
  int groups = 2;
  int nodes = 4;  ///< In each group.
  int ports = 2;
  bool rails = true;  ///< Else a group has one leaf.
  int spines = 2;
};

inline CableEnd switch_port(std::string name, int port) {
  return {.kind = DeviceKind::fabric_switch, .device = std::move(name), .port = std::to_string(port)};
}

inline Cable link(CableEnd a, CableEnd b, int width = 4) {
  Cable cable{.a = std::move(a), .b = std::move(b), .source = CableSource::dump};
  fabric::set_rate(cable, width, "NDR");
  return cable;
}

/// Hosts are on a leaf's ports from 1, and uplinks from 41.
inline fabric::Description healthy(const Shape& shape) {
  fabric::Description dump{.format = fabric::Format::ibnetdiscover};
  const int leaves = shape.rails ? shape.ports : 1;
  for (int group = 0; group < shape.pods * shape.groups; ++group) {
    const auto leaf = [&](int port) { return fmt::format("leaf{}", 1 + group * leaves + port % leaves); };
    for (int i = 0; i < shape.nodes * shape.ports; ++i) {
      dump.cables.push_back(link({.device = fmt::format("node{}", 1 + group * shape.nodes + i / shape.ports),
                                  .port = fmt::format("mlx5_{}", i % shape.ports),
                                  .guid = fmt::format("{:016x}", 1 + dump.cables.size())},
                                 switch_port(leaf(i), 1 + i / leaves)));
    }
    for (int i = 0; i < leaves * shape.spines; ++i) {
      const std::string spine = fmt::format("spine{}", 1 + group / shape.groups * shape.spines + i / leaves);
      dump.cables.push_back(
          link(switch_port(leaf(i), 41 + i / leaves), switch_port(spine, 1 + group * leaves + i % leaves)));
    }
  }
  for (int i = 0; shape.pods > 1 && i < 2 * shape.pods * shape.spines; ++i) {
    dump.cables.push_back(link(switch_port(fmt::format("spine{}", 1 + i / 2), 91 + i % 2),
                               switch_port(fmt::format("core{}", 1 + i % 2), 1 + i / 2)));
  }
  return dump;
}

inline Shape any_shape(std::mt19937& random) {
  const auto from = [&](int least, int most) { return least + static_cast<int>(random() % (most - least + 1)); };
  return {from(1, 3), from(3, 4), from(3, 6), 1 << from(0, 2), from(0, 1) == 1, from(2, 4)};
}

inline Cable& cable_at(fabric::Description& dump, std::string_view device, std::string_view port) {
  return *std::find_if(dump.cables.begin(), dump.cables.end(),
                       [&](const Cable& cable) { return cable.a.device == device && cable.a.port == port; });
}

inline void unplug(fabric::Description& dump, std::string_view device, std::string_view port) {
  dump.cables.erase(dump.cables.begin() + (&cable_at(dump, device, port) - dump.cables.data()));
}

/// "fail link-rate node1 mlx5_0" for each fault.
inline std::vector<std::string> faults_in(const fabric::Description& dump, const fabric::Description* plan = nullptr) {
  std::vector<std::string> lines;
  for (const Fault& fault : audit(dump, plan).faults)
    lines.push_back(fmt::format("{} {} {}", name_of(fault.severity), name_of(fault.code), fault.subject));
  return lines;
}

}  // namespace fabricvet::cabling
