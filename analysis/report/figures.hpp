#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/run.hpp"
#include "report/text.hpp"
#include "topology/totals.hpp"

namespace fabricvet::report {

using topology::NodeTotal;

/// The results of one case at one size.
struct Figures {
  Case what;
  /// One for each part: its latest attempt, and of its repeats a failure, else the median (under load=pair, the
  /// worst partner). Sorted from worst to best.
  std::vector<const Measurement*> rows;
  std::vector<NodeTotal> totals;  ///< The current ones that are known, rising, as are the next.
  std::vector<NodeTotal> sums;    ///< Of both directions of each duplex link.
  std::int32_t ranks = -1;        ///< As compare::job_size.

  /// The rows that have a figure, from worst to best.
  [[nodiscard]] std::vector<const Measurement*> measured() const;
};

/// One case at each of its sizes, rising.
using Series = std::vector<Figures>;

/// In the order of the axes. The result points into the run.
std::vector<Series> series_of(const Run& run);

/// The case as `describe` has it, and for an imported collective its count of ranks: "... node 8-rank".
std::string case_name(const Case& what, std::int32_t ranks);

/// The text, and for an imported case who measured it: "p2p ce write (nvbandwidth)".
std::string with_tool(std::string text, const Case& what);

/// "GB/s", "us" or "busbw GB/s".
std::string_view unit_of(const Figures& figures);

/// The row's figure with its marks, or its status if it is not ok.
Cell cell_of(const Measurement& row);

/// The median of rows that are sorted, with the marks of those that decide it.
Cell median_cell(const std::vector<const Measurement*>& rows);

/// Explains and counts the marks that occur.
void write_legend(const std::vector<Series>& all, std::ostream& out);

/// "GPU", or "rank" where no GPU is a rank's own.
std::string_view device_word(const Run& run);

/// "all ranks", or the nodes of an imported job, cut short if they are many.
std::string world_name(const Run& run, int group);

/// "node03 GPU 5", "node03 GPU 5 -> 6", "node03 GPU 5 -> node04 GPU 5", "node03", "rail 2", "all ranks".
std::string part_name(const Run& run, const Task& task);

}  // namespace fabricvet::report
