#include "cli/loss.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/hostlist.hpp"
#include "model/units.hpp"

namespace fabricvet::cli {

Seat seat_of(const Inventory& inventory, int rank) {
  if (rank >= std::ssize(inventory.ranks)) return {rank};
  return {rank, inventory.nodes[inventory.ranks[rank].node].name, inventory.ranks[rank].gpu};
}

std::vector<Seat> seats_to_blame(const Inventory& inventory, const std::vector<int>& silent) {
  std::set<std::string> nodes;
  for (const int rank : silent) nodes.insert(seat_of(inventory, rank).node);
  if (nodes.size() >= 2 && 2 * nodes.size() > inventory.nodes.size()) return {seat_of(inventory, 0)};
  std::vector<Seat> seats;
  for (const int rank : silent) seats.push_back(seat_of(inventory, rank));
  return seats;
}

std::string loss_message(const std::vector<Seat>& seats, const std::string& reason, int round) {
  const Seat& first = seats.front();
  std::string who = first.node.empty() ? fmt::format("rank {}", first.rank)
                                       : fmt::format("{} rank {} (GPU {})", first.node, first.rank, first.gpu);
  if (seats.size() > 1) {
    std::vector<std::string> nodes;
    for (const Seat& seat : seats) nodes.push_back(seat.node);
    who += fmt::format(", like {}{},", counted(std::ssize(seats) - 1, "other rank"),
                       first.node.empty() ? "" : " on " + compress_hostlist(nodes));
  }
  return fmt::format("{} {}, {}. The job ends.", who, reason,
                     round < 0 ? "during set-up" : fmt::format("in round {}", round));
}

void record_losses(Run& run, const std::vector<Seat>& seats, const std::string& reason, int round) {
  run.complete = false;
  for (int rank = 0; rank < std::ssize(run.inventory.ranks); ++rank) {
    const Seat here = seat_of(run.inventory, rank);
    const auto same = [&](const Seat& seat) { return seat.gpu == here.gpu && seat.node == here.node; };
    if (std::any_of(seats.begin(), seats.end(), same)) run.losses.push_back({rank, round, reason});
  }
}

}  // namespace fabricvet::cli
