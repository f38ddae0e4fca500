#pragma once

#include <filesystem>
#include <optional>

#include "cli/arguments.hpp"
#include "fabric/description.hpp"
#include "model/inventory.hpp"

namespace fabricvet::cli {

/// --topology.
Option topology_option();

/// The value of --topology, or of --switch-map, which differs only in that it need not match the job.
struct TopologyChoice {
  std::filesystem::path path;  ///< Empty for none.
  bool must_match = true;
};

TopologyChoice topology_choice(const Arguments& arguments);

/// The fabric description that the user gave, if any. Everything here throws UsageError.
class TopologyFile {
 public:
  TopologyFile() = default;
  /// Reads the file.
  explicit TopologyFile(const TopologyChoice& choice);

  void apply_to(Inventory& inventory) const;

 private:
  std::optional<fabric::Description> description_;
  bool must_match_ = true;
};

}  // namespace fabricvet::cli
