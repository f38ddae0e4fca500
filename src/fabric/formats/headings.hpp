#pragma once

// Which columns of a spreadsheet hold the two ends of a cable.

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/cable.hpp"

namespace fabricvet::fabric {

/// The trimmed cells of a line of CSV, up to the 128th. `open_quote` tells whether the line ends inside quotation
/// marks.
std::vector<std::string> csv_cells(std::string_view line, char separator, bool& open_quote);

struct EndColumns {
  std::size_t device = 0;
  std::size_t port = 0;
  std::optional<std::size_t> type;
  std::vector<std::size_t> places;  ///< Rack, height and the like: at most four.
  std::optional<DeviceKind> kind;   ///< If the device's heading tells it.
};

struct Headings {
  char separator = ',';
  std::vector<std::string> cells;
  std::array<EndColumns, 2> ends;
  std::optional<std::size_t> speed;
};

/// Nothing unless the line heads two columns of devices and two of ports.
std::optional<Headings> headings_in(std::string_view line);

}  // namespace fabricvet::fabric
