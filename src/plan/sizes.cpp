#include "plan/sizes.hpp"

#include <algorithm>
#include <cmath>

#include "plan/axes.hpp"

namespace fabricvet::plan {
namespace {

/// Large enough to reach a healthy link's plateau.
std::int64_t plateau_size(const Case& what, const Request& request) {
  // Engines that are compared take the library's size.
  const bool library = what.engine == Engine::nccl || what.engine == Engine::mpi ||
                       ((what.test == Test::p2p || what.test == Test::net) && request.suite == Suite::compare);
  if (request.share_gpu) return library || what.test == Test::net ? kMiB : 16 * kMiB;
  if (request.backend == Source::cpu) return library ? 8 * kMiB : 32 * kMiB;
  if (what.engine == Engine::verbs && !library) return 32 * kMiB;
  // NCCL gives a send all of its channels only from 512 MiB.
  if (what.test == Test::collective || (what.test == Test::p2p && request.suite == Suite::compare)) return kGiB;
  if (what.test == Test::local || what.test == Test::rack) return 512 * kMiB;
  return what.engine == Engine::mpi ? 64 * kMiB : 256 * kMiB;
}

/// The power of two that crosses the network in about 40 ms. Below the floors, socket buffers and a shaper's burst
/// would hide a slow link. Rails that run together may share one link, and so may a collective's ranks.
std::int64_t size_for_network(const Case& what, double gbps) {
  constexpr double kSeconds = 0.04;
  const std::int64_t floor = what.test == Test::collective ? 256 * kKiB : what.duplex ? 512 * kKiB : kMiB;
  const double bytes = std::exp2(std::round(std::log2(gbps * 1e9 * kSeconds)));
  return std::llround(std::clamp(bytes, static_cast<double>(floor), static_cast<double>(kLargestSize)));
}

std::int64_t latency_size(Op op) {
  if (op == Op::launch) return 0;
  return op == Op::chase || op == Op::pingpong ? 8 : 16;
}

}  // namespace

bool is_swept(const Request& request) { return request.suite == Suite::compare && request.sizes.empty(); }

std::vector<std::int64_t> sizes_for(const Case& what, const Request& request, bool crosses_nodes) {
  if (!request.cases.empty()) return {what.bytes};
  const bool sized_pingpong = what.op == Op::pingpong && holds(request.only.ops, what.op) && !request.sizes.empty();
  if (is_latency(what) && !sized_pingpong) return {latency_size(what.op)};
  if (!request.sizes.empty()) return request.sizes;
  std::int64_t largest = std::min(plateau_size(what, request), request.largest_default);
  if (const double gbps = request.scouted_gbps(what.engine); crosses_nodes && gbps > 0)
    largest = std::min(largest, size_for_network(what, gbps));

  std::vector<std::int64_t> sizes;
  if (is_swept(request) && what.test != Test::staging && what.test != Test::net) {
    const int factor = request.backend == Source::cpu || request.share_gpu ? 16 : 4;
    for (std::int64_t size = kKiB; size < largest; size *= factor) sizes.push_back(size);
  } else if (what.test == Test::collective && request.suite != Suite::quick) {
    for (const std::int64_t size : {64 * kKiB, kMiB, 16 * kMiB}) {
      if (4 * size <= largest) sizes.push_back(size);
    }
  }
  sizes.push_back(largest);
  return sizes;
}

}  // namespace fabricvet::plan
