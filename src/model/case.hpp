#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "model/names.hpp"
#include "model/reduction.hpp"

namespace fabricvet {

enum class Test : std::uint8_t { host, staging, local, p2p, latency, rack, net, collective };
template <>
inline constexpr auto kNames<Test> = words("host", "staging", "local", "p2p", "latency", "rack", "net", "collective");

enum class Op : std::uint8_t {
  copy,
  h2d,
  d2h,
  all_reduce,
  all_gather,
  reduce_scatter,
  broadcast,
  reduce,
  alltoall,
  gather,
  scatter,
  sendrecv,
  pingpong,
  launch,
  chase,
  memcpy,
  memmove,
  first_touch,
  pin,
  unpin,
  alltoallv,
  hypercube,
  unknown  ///< A collective that its log does not name.
};
template <>
inline constexpr auto kNames<Op> = words("copy", "h2d", "d2h", "all_reduce", "all_gather", "reduce_scatter",
                                         "broadcast", "reduce", "alltoall", "gather", "scatter", "sendrecv", "pingpong",
                                         "launch", "chase", "memcpy", "memmove", "first_touch", "register",
                                         "unregister", "alltoallv", "hypercube", "unknown");
template <>
inline constexpr std::size_t kOwnValues<Op> = static_cast<std::size_t>(Op::alltoallv);

/// What moves the bytes: the copy engine, a kernel's loads and stores, its bulk copies, a library, CPU threads, or one
/// RDMA port at each end.
enum class Engine : std::uint8_t { ce, sm, tma, nccl, mpi, cpu, verbs };
template <>
inline constexpr auto kNames<Engine> = words("ce", "sm", "tma", "nccl", "mpi", "cpu", "verbs");

/// Whether it joins ranks by a protocol. Its errors often surface at the healthy end.
inline bool is_between_processes(Engine engine) {
  return engine == Engine::nccl || engine == Engine::mpi || engine == Engine::verbs;
}

/// Which end of a pair does the work: the source writes, or the destination reads.
enum class Initiator : std::uint8_t { none, src, dst };
template <>
inline constexpr auto kNames<Initiator> = words("", "src", "dst");

/// `loopback` turns round inside one NIC.
enum class Route : std::uint8_t { none, direct, staged, loopback };
template <>
inline constexpr auto kNames<Route> = words("", "direct", "staged", "loopback");

/// The kind of host memory in a transfer. `device` marks an MPI or verbs transfer that is handed GPU memory.
enum class Memory : std::uint8_t { none, pinned, pageable, staged, registered, write_combined, device };
template <>
inline constexpr auto kNames<Memory> = words("", "pinned", "pageable", "staged", "registered", "write_combined",
                                             "device");

/// What else is running. `together`: every GPU or rail of the node (for p2p, a ring shift). `pair`: one other GPU.
/// `congested`: other nodes send `background` traffic, whose own speed means nothing.
enum class Load : std::uint8_t { none, alone, together, pair, fan_in, fan_out, congested, background };
template <>
inline constexpr auto kNames<Load> = words("", "alone", "together", "pair", "fan_in", "fan_out", "congested",
                                           "background");

/// Who takes part in a collective: one node's ranks, one rail's ranks on all nodes, one rack's, or all ranks.
enum class Scope : std::uint8_t { none, node, rail, rack, world };
template <>
inline constexpr auto kNames<Scope> = words("", "node", "rail", "rack", "world");

/// How NCCL is told of a collective's buffers beforehand: each rank's by itself, or all ranks' as one window.
enum class Buffers : std::uint8_t { plain, registered, symmetric };
template <>
inline constexpr auto kNames<Buffers> = words("", "registered", "symmetric");

template <>
inline constexpr auto kNames<DataType> = words("", "int8", "uint8", "int32", "uint32", "int64", "uint64", "half",
                                               "bfloat16", "float", "double", "f8e4m3", "f8e5m2");
template <>
inline constexpr std::size_t kOwnValues<DataType> = static_cast<std::size_t>(DataType::f8e4m3);
template <>
inline constexpr auto kNames<RedOp> = words("", "sum", "prod", "max", "min", "avg", "mulsum");
template <>
inline constexpr std::size_t kOwnValues<RedOp> = static_cast<std::size_t>(RedOp::mulsum);

/// Who measured an imported figure. Each tool has its own sizes and timer, so only its own figures are alike.
enum class Tool : std::uint8_t { none, nccl_tests, nvbandwidth, p2p_sample, bandwidth_sample, perftest, osu };
template <>
inline constexpr auto kNames<Tool> = words("", "nccl-tests", "nvbandwidth", "p2pBandwidthLatencyTest", "bandwidthTest",
                                           "perftest", "OSU");

/// Whether its figures come from several samples after a warm-up, as opposed to one timing.
inline bool takes_samples(Tool tool) { return tool == Tool::none || tool == Tool::nvbandwidth; }

/// Whether it keeps many messages in flight between two ends, so that small ones fill a link too.
inline bool streams_messages(Tool tool) { return tool == Tool::perftest || tool == Tool::osu; }

/// A point on the axes: what is measured, whatever the ranks.
///
/// Here and in the other records, `fields` lists each member once with its column name and unit. The file format, the
/// exports and the messages between ranks are all derived from these lists. An integer that is unknown or does not
/// apply is -1, a floating-point number NaN, a string empty.
struct Case {
  Test test = Test::host;
  Op op = Op::copy;
  Engine engine = Engine::ce;
  Initiator initiator = Initiator::none;
  Route route = Route::none;
  Memory memory = Memory::none;
  Load load = Load::none;
  Scope scope = Scope::none;
  DataType dtype = DataType::none;
  RedOp redop = RedOp::none;
  Buffers buffers = Buffers::plain;
  Tool tool = Tool::none;
  bool duplex = false;
  bool in_place = false;
  bool graph = false;
  std::int32_t threads = -1;
  std::int32_t numa = -1;         ///< The NUMA node asked for; -1 is the one near the GPU.
  std::int32_t queue_pairs = -1;  ///< Of a verbs transfer. Each carries an equal share of every operation.
  std::int64_t bytes =
      0;  ///< Per operation. For a collective, the larger of one rank's two buffers. Some logs do not tell it.

  auto operator<=>(const Case&) const = default;

  static void fields(auto& self, auto&& visit) {
    visit("test", self.test, "");
    visit("op", self.op, "");
    visit("engine", self.engine, "");
    visit("initiator", self.initiator, "");
    visit("route", self.route, "");
    visit("memory", self.memory, "");
    visit("load", self.load, "");
    visit("scope", self.scope, "");
    visit("dtype", self.dtype, "");
    visit("redop", self.redop, "");
    visit("tool", self.tool, "");
    visit("duplex", self.duplex, "");
    visit("in_place", self.in_place, "");
    visit("graph", self.graph, "");
    visit("threads", self.threads, "");
    visit("numa", self.numa, "");
    visit("queue_pairs", self.queue_pairs, "");
    visit("buffers", self.buffers, "");
    visit("bytes", self.bytes, "B");
  }
};

/// Whether that end is host memory by the nature of the test, so that no GPU index applies to it.
bool source_is_host(const Case& what);
bool destination_is_host(const Case& what);

/// Whether the figure of interest is a time rather than a rate.
bool is_latency(const Case& what);

/// Whether a transfer has so many queue pairs that a fabric which hashes them spreads it over all of its paths.
inline bool takes_every_path(const Case& what) { return what.queue_pairs >= 64; }

/// The dependent loads in one operation of a pointer chase.
inline constexpr int kChaseLoads = 1024;

/// The round trips in one operation of a ping-pong. Those of verbs are timed singly, and a percentile needs many.
int trips_in(const Case& what);

/// How many of the steps whose time is reported make one operation: a chase's loads, or both ways of
/// a ping-pong's trips. An RDMA read is one step, though it goes there and back.
int steps_in(const Case& what);

/// The case in a few words, without its size: "p2p sm read together".
std::string describe(const Case& what);

}  // namespace fabricvet
