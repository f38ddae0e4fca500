#pragma once

// Which collective a table is of, and on how many ranks: older logs and pasted tables say neither.

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "import/nccl_tests/row.hpp"

namespace fabricvet::import::nccl {

inline constexpr std::int64_t kMaxRanks = 65536;

/// The collective of a program such as "build/all_reduce_perf_mpi".
std::optional<Op> collective_of_program(std::string_view path);

/// The collective that a command line runs.
std::optional<Op> collective_of_command(Words words);

/// busbw / algbw as today's nccl-tests has it.
double bus_factor(Op op, std::int64_t ranks);

/// What the rows of one table tell. They must add up, and must not be empty.
class Evidence {
 public:
  explicit Evidence(const std::deque<Row>& rows);

  /// Whether the columns allow the collective, on any number of ranks.
  [[nodiscard]] bool allows(Op op) const;
  /// Op::unknown unless only one fits. `listed` is the size of the device list, or -1.
  [[nodiscard]] Op infer(std::int64_t listed) const;
  /// `listed` if the figures agree with it, else the one number that they allow, else -1.
  [[nodiscard]] std::int64_t ranks(Op op, std::int64_t listed) const;
  /// The range of busbw / algbw, as printed.
  [[nodiscard]] double lowest_ratio() const { return low_; }
  [[nodiscard]] double highest_ratio() const { return high_; }
  /// Whether algbw clearly leaves out a rank's own share.
  [[nodiscard]] bool omits_share() const { return omits_share_; }

 private:
  [[nodiscard]] bool fits(Op op, std::int64_t ranks) const;
  [[nodiscard]] bool is_typical(Op op) const;
  [[nodiscard]] std::int64_t fewest_ranks() const;

  Row row_;  ///< The fastest, whose rates have the most digits.
  double low_ = 0;
  double high_ = 2;
  bool omits_share_ = false;
};

}  // namespace fabricvet::import::nccl
