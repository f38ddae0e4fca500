#pragma once

#include <map>
#include <utility>
#include <vector>

#include "judge/accusation.hpp"

namespace fabricvet::judge {

/// Which accused parts lie on which rows' way.
class Ledger {
 public:
  Ledger(const Docket& docket, const std::vector<Accusation>& accusations);

  /// Takes note of an accusation that has been added to the list.
  void enter(std::size_t index);

  /// The accusations that could have caused a bad reading. A plain transfer depends only on the parts on its way. Any
  /// other may be held back by whatever is wrong in the nodes that take part, since their transfers wait for each
  /// other.
  [[nodiscard]] std::vector<std::size_t> causes(const Reading& reading) const;

 private:
  using Entries = std::vector<std::size_t>;

  [[nodiscard]] bool lies_on_way(const Accusation& accusation, const Task& task) const;

  const Docket* docket_;
  const std::vector<Accusation>* accusations_;
  std::map<int, Entries> on_node_;
  Entries everywhere_;
};

}  // namespace fabricvet::judge
