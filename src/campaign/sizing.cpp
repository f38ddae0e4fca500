#include "campaign/sizing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "measure/placement.hpp"
#include "model/error.hpp"
#include "plan/narrow.hpp"
#include "plan/plan.hpp"

namespace fabricvet::campaign {
namespace {

std::uint64_t window_for(const plan::Request& request) {
  // Twice the largest L2 of any GPU so far.
  const std::int64_t usual = request.backend == Source::cpu ? 32 * kMiB : 256 * kMiB;
  return std::min(request.share_gpu ? 16 * kMiB : usual, request.largest_default);
}

std::string shortage(std::string_view memory, std::string_view where, std::uint64_t each, std::int64_t users,
                     std::int64_t usable) {
  const std::int64_t needed = static_cast<std::int64_t>(each) * users;
  if (usable < 0 || needed <= usable) return {};
  return fmt::format("too little {} on {}: the tests need {} for {}, and {} can be used", memory, where,
                     format_size(needed), counted(users, "rank"), format_size(usable));
}

/// Empty if the footprint fits everywhere.
std::string first_shortage(const Inventory& inventory, Source backend, const Footprint& needs) {
  // Containers on one machine draw on the same memory, and ranks that share a GPU on the same GPU memory.
  const auto machine_of = [](const Node& node) { return node.boot_id.empty() ? node.name : node.boot_id; };
  std::map<std::string, int> on_machine;
  std::map<std::string, int> on_gpu;
  for (const Rank& rank : inventory.ranks) {
    ++on_machine[machine_of(inventory.nodes[rank.node])];
    ++on_gpu[rank.uuid];
  }
  const Layout layout(inventory);
  const std::uint64_t device = needs.device + needs.own_device;
  const std::uint64_t host = needs.pinned + needs.own_host + (backend == Source::cpu ? device : 0);
  for (int index = 0; index < layout.ranks(); ++index) {
    const Rank& rank = inventory.ranks[index];
    const Node& node = inventory.nodes[rank.node];
    // The rest is for the libraries: MPI's own buffers, and up to three NCCL communicators.
    const auto usable = [](std::int64_t free) { return free < 0 ? free : free - std::min(free / 4, 6 * kGiB); };
    std::string found = shortage("memory", node.name, host, on_machine[machine_of(node)], usable(node.free_memory));
    if (found.empty() && backend == Source::cpu) {
      found = shortage("shared memory (/dev/shm)", node.name, needs.device, std::ssize(layout.on_node(rank.node)),
                       usable(node.free_shared_memory));
    } else if (found.empty()) {
      found = shortage("GPU memory", name_of_rank(inventory, index), device, on_gpu[rank.uuid],
                       usable(rank.free_device_memory));
    }
    if (!found.empty()) return found;
  }
  return {};
}

}  // namespace

Sizing fit_memory(const Inventory& inventory, plan::Request request) {
  const Layout layout(inventory);
  request.net_gbps = request.verbs_gbps = kUnknown;
  while (true) {
    std::vector<Round> rounds = plan::make_plan(inventory, request);
    for (Round& round : plan::scouting_rounds(inventory, request)) rounds.push_back(std::move(round));
    for (Round& round : plan::narrowing_samples(inventory, request.backend, rounds)) rounds.push_back(std::move(round));
    const std::uint64_t window = window_for(request);
    const Footprint footprint = measure::footprint(rounds, layout, window);
    const std::string problem = first_shortage(inventory, request.backend, footprint);
    if (problem.empty()) return {request, window, footprint};
    if (request.largest_default <= kMiB) {
      throw UsageError(problem +
                       (request.sizes.empty() ? ". Free some, or give smaller --sizes." : ". Give smaller --sizes."));
    }
    request.largest_default = std::min(request.largest_default, kGiB) / 2;
  }
}

}  // namespace fabricvet::campaign
