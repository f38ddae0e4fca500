#pragma once

// What the three kinds of InfiniBand dump share: each lists a cable from both of its ends.

#include <string>
#include <string_view>
#include <vector>

#include "fabric/formats/formats.hpp"

namespace fabricvet::fabric {

struct SeenPort {
  bool on_switch = false;
  std::string guid;  ///< As CableEnd::guid. Empty for a peer that iblinkinfo does not list itself.
  int lid = 0;
  int number = 0;
  std::string_view description;
  std::string_view model;
};

/// One line of a dump.
struct SeenLink {
  SeenPort here;
  SeenPort there;
  Cable cable;  ///< Its rate, state and line.
};

/// Whether a node's description is one that only switches have.
bool describes_switch(std::string_view description);

/// Makes one cable of the two lines of each link, and takes the names of hosts, adapters and switches from their
/// descriptions. Refuses a port that has two peers. Returns the links that only one end lists.
std::vector<const SeenLink*> add_links(const Text& text, const std::vector<SeenLink>& links, Description& description);

void mark_as_excerpt(Description& description);

[[noreturn]] void refuse_as_cut(const Text& text, const SeenLink& link);

}  // namespace fabricvet::fabric
