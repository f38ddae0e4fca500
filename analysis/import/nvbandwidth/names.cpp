#include "import/nvbandwidth/names.hpp"

#include <array>
#include <utility>

#include "import/common/words.hpp"

namespace fabricvet::import {
namespace {

using NvLayout = NvbandwidthKind::Layout;

constexpr NvbandwidthKind nv_host(Op op, Load load) {
  return {NvLayout::each, {.test = Test::host, .op = op, .memory = Memory::pinned, .load = load}};
}

constexpr NvbandwidthKind nv_peers(NvLayout layout, Initiator initiator, Load load) {
  return {layout, {.test = Test::p2p, .initiator = initiator, .route = Route::direct, .load = load}};
}

/// Names without "multinode_", "_bidirectional", "_memcpy" and the engine. A fan's read test swaps the two ends of
/// its write test, so that its data goes against its name.
constexpr auto kNvStems = std::to_array<std::pair<std::string_view, NvbandwidthKind>>({
    {"host_to_device", nv_host(Op::h2d, Load::alone)},
    {"device_to_host", nv_host(Op::d2h, Load::alone)},
    {"host_to_all", nv_host(Op::h2d, Load::together)},
    {"all_to_host", nv_host(Op::d2h, Load::together)},
    {"device_to_device_write", nv_peers(NvLayout::pairs, Initiator::src, Load::alone)},
    {"device_to_device_read", nv_peers(NvLayout::pairs, Initiator::dst, Load::alone)},
    {"all_to_one_write", nv_peers(NvLayout::fan, Initiator::src, Load::fan_in)},
    {"all_to_one_read", nv_peers(NvLayout::fan, Initiator::dst, Load::fan_out)},
    {"one_to_all_write", nv_peers(NvLayout::fan, Initiator::src, Load::fan_out)},
    {"one_to_all_read", nv_peers(NvLayout::fan, Initiator::dst, Load::fan_in)},
    {"device_to_device_all_to_one_write", nv_peers(NvLayout::fan, Initiator::src, Load::fan_in)},
    {"device_to_device_all_from_one_read", nv_peers(NvLayout::fan, Initiator::dst, Load::fan_out)},
    {"bisect_write", nv_peers(NvLayout::bisect, Initiator::src, Load::together)},
    {"device_local_copy", {NvLayout::each, {.test = Test::local, .load = Load::alone}}},
    {"host_device_latency",
     {NvLayout::each, {.test = Test::latency, .op = Op::chase, .memory = Memory::pinned, .load = Load::alone}}},
    {"device_to_device_latency",
     {NvLayout::pairs,
      {.test = Test::latency,
       .op = Op::chase,
       .initiator = Initiator::dst,
       .route = Route::direct,
       .load = Load::alone}}},
});

bool erase_part(std::string& text, std::string_view part) {
  const std::size_t at = text.find(part);
  if (at != std::string::npos) text.erase(at, part.size());
  return at != std::string::npos;
}

bool strip_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

}  // namespace

std::optional<NvbandwidthKind> nvbandwidth_kind(std::string_view name) {
  Engine engine = Engine::ce;
  if (strip_suffix(name, "_sm")) {
    engine = Engine::sm;
  } else if (strip_suffix(name, "_tma")) {
    engine = Engine::tma;
  } else if (!strip_suffix(name, "_ce") && name != "device_local_copy") {
    return std::nullopt;
  }
  std::string stem(name);
  const bool multinode = erase_part(stem, "multinode_");
  const bool duplex = erase_part(stem, "_bidirectional");
  erase_part(stem, "_memcpy");
  for (auto [known, kind] : kNvStems) {
    if (stem != known) continue;
    kind.what.engine = engine;
    kind.what.duplex = duplex;
    kind.what.bytes = -1;
    kind.multinode = multinode;
    return kind;
  }
  return std::nullopt;
}

NvbandwidthHalf strip_nvbandwidth_half(std::string_view& key) {
  if (strip_suffix(key, "_read1") || strip_suffix(key, "_write1")) return NvbandwidthHalf::first;
  if (strip_suffix(key, "_read2") || strip_suffix(key, "_write2")) return NvbandwidthHalf::second;
  return strip_suffix(key, "_total") ? NvbandwidthHalf::total : NvbandwidthHalf::only;
}

bool is_nvbandwidth_title(std::string_view text) {
  if (text.starts_with("Bisect benchmarking")) return true;
  return (text.starts_with("memcpy ") || text.starts_with("multicast ") || contains(text, "GPU(column)")) &&
         (text.ends_with("(GB/s)") || text.ends_with("(ns)"));
}

NvbandwidthHalf nvbandwidth_half_in(std::string_view title) {
  if (contains(title, "Read1") || contains(title, "Write1")) return NvbandwidthHalf::first;
  if (contains(title, "Read2") || contains(title, "Write2")) return NvbandwidthHalf::second;
  return contains(title, " Total ") && contains(title, "(row)") ? NvbandwidthHalf::total : NvbandwidthHalf::only;
}

std::string nvbandwidth_name_for(std::string_view title) {
  if (title.starts_with("Bisect")) return "multinode_bisect_write_ce";
  if (title.starts_with("multicast")) return "multicast";
  if (title.starts_with("memcpy local")) return "device_local_copy";
  if (title.starts_with("memory latency SM")) return "host_device_latency_sm";
  if (title.starts_with("Device to Device Latency SM")) return "device_to_device_latency_sm";
  std::string engine;
  if (title.starts_with("memcpy CE")) engine = "_ce";
  if (title.starts_with("memcpy SM")) engine = "_sm";
  if (title.starts_with("memcpy TMA")) engine = "_tma";
  if (engine.empty()) return {};
  if (const NvbandwidthHalf part = nvbandwidth_half_in(title); part != NvbandwidthHalf::only) {
    if (part == NvbandwidthHalf::total) return {};
    return std::string("device_to_device_bidirectional_memcpy_") + (contains(title, "Read") ? "read" : "write") +
           engine;
  }
  // Both of the SM tests of host duplex run the same kernel.
  if (contains(title, "SM CPU(row) <-> ")) return "host_to_device_bidirectional_memcpy_sm";
  const bool right = contains(title, " -> ");
  if (!right && !contains(title, " <- ")) return {};
  if (contains(title, "CPU(row)")) return (right ? "host_to_device_memcpy" : "device_to_host_memcpy") + engine;
  if (contains(title, "GPU(row)"))
    return (right ? "device_to_device_memcpy_read" : "device_to_device_memcpy_write") + engine;
  if (!contains(title, "All G")) return {};
  const bool all_first = title.find("All G") < title.find("GPU(column)");
  return std::string(all_first ? "all_to_one" : "one_to_all") + (right ? "_write" : "_read") + engine;
}

int nvbandwidth_release(std::string_view version) {
  if (version.starts_with('v')) version.remove_prefix(1);
  const std::size_t point = version.find('.');
  if (point == std::string_view::npos) return 0;
  const std::string_view rest = version.substr(point + 1);
  const std::int64_t major = integer_in(version.substr(0, point)).value_or(-1);
  const std::int64_t minor = integer_in(rest.substr(0, rest.find_first_not_of("0123456789"))).value_or(-1);
  return major < 0 || major > 99 || minor < 0 || minor > 99 ? 0 : static_cast<int>(major * 100 + minor);
}

}  // namespace fabricvet::import
