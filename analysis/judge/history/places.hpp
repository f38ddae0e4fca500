#pragma once

// Ranks, node indices and rounds differ from job to job. These are the names under which runs can be compared.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/run.hpp"

namespace fabricvet::judge {

/// A node, one of its GPUs, or one of its ports.
struct Place {
  std::string node;
  std::int32_t gpu = -1;
  std::string port;  ///< As Nic::place gives it.

  auto operator<=>(const Place&) const = default;
};

using PlaceId = std::int32_t;
inline constexpr PlaceId kAnywhere = -1;

/// A case between two places, of which either may be kAnywhere.
struct Trial {
  std::int32_t case_id = 0;
  PlaceId src = kAnywhere;
  PlaceId dst = kAnywhere;

  auto operator<=>(const Trial&) const = default;

  struct Hash {
    std::size_t operator()(const Trial& trial) const {
      return (static_cast<std::size_t>(trial.case_id) * 1'000'003 + trial.src) * 1'000'003 + trial.dst;
    }
  };
};

/// The places of one run, by its own indices.
struct Places {
  std::vector<PlaceId> nodes;
  std::vector<PlaceId> ranks;
  std::vector<PlaceId> ports;

  /// Not for a collective.
  [[nodiscard]] PlaceId at(End end) const { return end.port >= 0 ? ports[end.port] : ranks[end.rank]; }
  /// Those who take part in a collective: the GPUs of a rail, and otherwise nodes.
  [[nodiscard]] std::vector<PlaceId> members(const Task& collective, const Layout& layout) const;
};

/// Gives places and cases numbers that hold for all runs.
class Register {
 public:
  Places places_of(const Inventory& inventory);
  PlaceId id_of(const Place& place);
  [[nodiscard]] const Place& place(PlaceId id) const { return *places_[id]; }
  [[nodiscard]] PlaceId node_of(PlaceId id) const { return nodes_[id]; }

  /// The cases of a soak are others than those of a suite, since all links are loaded at once. Sizes count, but not
  /// how the size of a job rounds them, nor those that a soak chose.
  int id_of(const Case& what, bool in_soak);
  [[nodiscard]] const Case& case_at(int id) const { return cases_[id]->first; }
  [[nodiscard]] bool is_of_soak(int id) const { return cases_[id]->second; }

 private:
  std::map<Place, PlaceId> place_ids_;
  std::vector<const Place*> places_;
  std::vector<PlaceId> nodes_;
  std::map<std::pair<Case, bool>, int> case_ids_;
  std::vector<const std::pair<Case, bool>*> cases_;
  std::pair<Case, bool> last_;  ///< Rows come in long stretches of one case.
  int last_id_ = -1;
};

/// What tells a part from another in the same place: its serial numbers and their like, each empty if it is not known.
using Identity = std::vector<std::string>;

Identity identity_of(const Node& node);
Identity identity_of(const Rank& rank);
Identity identity_of(const Nic& nic);

/// By the most telling number that both have. Both are false where there is none.
bool is_another(const Identity& a, const Identity& b);
bool is_the_same(const Identity& a, const Identity& b);
/// That number of `identity`, for people.
std::string telling_number(const Identity& identity, const Identity& other);

/// Those of every node, GPU and port.
std::map<PlaceId, Identity> identities_in(const Inventory& inventory, const Places& places);

/// Gives the nodes and ports of `to` the switches that `from` knows them to have, unless `to` has a description itself.
void adopt_fabric(const Inventory& from, Inventory& to);

/// Whether a task of the run is a soak's. A merged run can have both kinds.
bool is_from_soak(const Run& run, const Task& task);

/// Whether the task is a collective that spans nodes.
inline bool is_wide(const Case& what) { return what.test == Test::collective && what.scope != Scope::node; }

}  // namespace fabricvet::judge
