#pragma once

// From nvbandwidth's matrices, be they text or JSON, to figures.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "import/common/matrix.hpp"
#include "import/common/matrix_run.hpp"
#include "import/nvbandwidth/names.hpp"

namespace fabricvet::import {

struct NvbandwidthTable {
  Matrix matrix;
  NvbandwidthHalf part = NvbandwidthHalf::only;
  std::optional<double> sum;  ///< As the tool gave it.
};

struct NvbandwidthTest {
  std::string name;
  std::vector<NvbandwidthTable> tables;  ///< One, or up to three for a bidirectional pair test. Never empty.
};

/// `ranks` gives each MPI rank's index among the run's devices, where the log lists them.
void add_nvbandwidth_test(const NvbandwidthTest& test, const std::map<int, int>& ranks, NumberedRun& run);

void note_waived_tests(std::int64_t count, std::int64_t line, const NumberedRun& run);

/// Whether the text is the message of a failed data check.
bool is_pattern_mismatch(std::string_view text);

}  // namespace fabricvet::import
