#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "import/common/transcript.hpp"

namespace fabricvet::import {

/// The figures of one run, with the places of its devices in the inventory.
struct PlacedFigures {
  std::deque<Figure> figures;
  std::vector<End> ends;  ///< By device, as is the next.
  std::vector<std::string> ports;
  std::int32_t node = -1;  ///< As in its Log.
  std::int32_t group = -1;
};

/// The runs are in the order of Run::logs.
Batches batches_of(std::shared_ptr<const std::deque<PlacedFigures>> runs);

}  // namespace fabricvet::import
