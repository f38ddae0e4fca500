#include "model/case.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

namespace fabricvet {
namespace {

bool stays_on_host(const Case& what) { return what.test == Test::staging && what.op != Op::h2d && what.op != Op::d2h; }

}  // namespace

bool source_is_host(const Case& what) {
  return what.op == Op::h2d || stays_on_host(what) || (what.op == Op::chase && what.memory == Memory::pinned);
}

bool destination_is_host(const Case& what) { return what.op == Op::d2h || stays_on_host(what); }

bool is_latency(const Case& what) { return what.test == Test::latency || what.op == Op::pingpong; }

int trips_in(const Case& what) { return what.engine == Engine::verbs && what.bytes <= 4096 ? 40 : 1; }

int steps_in(const Case& what) {
  if (what.op == Op::chase) return kChaseLoads;
  if (what.op != Op::pingpong) return 1;
  return trips_in(what) * (what.initiator == Initiator::dst ? 1 : 2);
}

std::string describe(const Case& what) {
  std::vector<std::string> parts{std::string(name_of(what.test))};
  const auto add = [&](bool wanted, std::string_view word) {
    if (wanted && !word.empty()) parts.emplace_back(word);
  };
  add(what.op != Op::copy || what.test == Test::latency, name_of(what.op));
  add(true, name_of(what.engine));
  add(what.initiator != Initiator::none, what.initiator == Initiator::src ? "write" : "read");
  add(what.route != Route::direct, name_of(what.route));
  add(what.memory != Memory::pinned || what.test != Test::host, name_of(what.memory));
  add(what.threads > 0, fmt::format("{} thread{}", what.threads, what.threads == 1 ? "" : "s"));
  add(what.numa >= 0, fmt::format("NUMA {}", what.numa));
  add(what.queue_pairs > 1, fmt::format("{} queue pairs", what.queue_pairs));
  add(what.duplex, "duplex");
  add(what.load != Load::alone, name_of(what.load));
  add(true, name_of(what.scope));
  add(what.dtype != DataType::float32, name_of(what.dtype));
  add(what.redop != RedOp::sum, name_of(what.redop));
  add(true, name_of(what.buffers));
  add(what.in_place, "in place");
  add(what.graph, "graph");
  return fmt::format("{}", fmt::join(parts, " "));
}

}  // namespace fabricvet
