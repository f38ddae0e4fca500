#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_set>

#include "judge/history/places.hpp"

namespace fabricvet::history {

/// Gathers the latest that is known of each part, and of each case on it, from runs that it is given newest first.
class Latest {
 public:
  /// `keeps_series` is for a history of soaks alone. Beside a suite, a soak gives the median row of each series.
  explicit Latest(bool keeps_series) : keeps_series_(keeps_series) {}

  void add(Run run);

  /// Fills the inventory, plan, measurements and logs, and numbers the rounds of the history.
  void finish(Run& merged);

 private:
  /// A node as its latest run had it, with `node` and the links' ends as places.
  struct Host {
    Node node;
    std::map<int, Rank> ranks;  ///< By GPU.
    std::vector<Nic> nics;
    std::vector<PeerLink> links;
  };

  /// What is kept of one run, still in its own indices.
  struct Remains {
    judge::Places places;
    std::vector<Measurement> rows;
    std::vector<int> racks;  ///< A rank of each.
    std::vector<Member> members;
    std::vector<Log> logs;
    std::vector<LogEvent> log_events;
    std::int32_t rounds = 0;
  };

  void add_hosts(const Inventory& inventory, const judge::Places& places);
  [[nodiscard]] std::vector<bool> rows_to_keep(const Run& run, const judge::Places& places);
  void note_measured(const Run& run, const judge::Places& places);
  /// Returns each place's index among the nodes, ranks or ports.
  std::map<judge::PlaceId, int> write_inventory(Inventory& inventory);

  bool keeps_series_;
  judge::Register names_;
  std::map<judge::PlaceId, Host> hosts_;
  Inventory fabric_;  ///< Of the run with the best description.
  std::unordered_set<judge::Trial, judge::Trial::Hash> measured_;
  std::map<int, std::set<std::vector<judge::PlaceId>>> groups_;  ///< By case: the members of wide collectives.
  std::deque<Remains> remains_;                                  ///< Oldest first.
};

}  // namespace fabricvet::history
