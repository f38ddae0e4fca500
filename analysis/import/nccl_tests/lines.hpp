#pragma once

// The lines of an nccl-tests log other than its table.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "import/common/transcript.hpp"
#include "import/nccl_tests/row.hpp"

namespace fabricvet::import::nccl {

/// The integer after the first word `label`, to which rccl-tests may add a colon.
std::optional<std::int64_t> value_after(Words words, std::string_view label);

/// The sizes that a run was asked for.
struct Sweep {
  std::int64_t first = 0;
  std::int64_t limit = 0;
  std::int64_t step = 0;
  bool multiplies = false;

  /// Whether a row is of the last size, which the tool rounds down to a share of 16 bytes for each rank.
  [[nodiscard]] bool ends_with(std::int64_t size, std::int64_t ranks) const;
};

/// From the parameter line.
std::optional<Sweep> sweep_in(Words words);

struct DeviceLine {
  std::int64_t rank = 0;
  std::int64_t group = 0;
  Device device;
  std::string_view address;
};

std::optional<DeviceLine> device_in(Words words);

/// In order of how much they tell.
enum class Witness : std::uint8_t {
  launcher,  ///< The shell, MPI or the scheduler, which also complain of runs that go on to finish.
  trace,     ///< "Test failure", which also follows a failed check.
  tool,
};

struct Failure {
  Witness witness = Witness::launcher;
  std::string text;
  std::int64_t line = 0;
};

std::optional<Failure> failure_in(std::string_view text);

/// Whether the line stands for others that were left out.
bool is_ellipsis(std::string_view text);

/// Whether the words are mostly measurements, such as a piece of a row.
bool looks_like_figures(Words words);

}  // namespace fabricvet::import::nccl
