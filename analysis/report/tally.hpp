#pragma once

#include <cstdint>

#include "model/measurement.hpp"

namespace fabricvet::report {

/// Wrong bytes make a row corrupt, whatever else it says.
inline Status status_of(const Measurement& row) { return row.wrong_bytes > 0 ? Status::corrupt : row.status; }

/// How many rows ended in each way.
struct Tally {
  std::int64_t rows = 0;
  std::int64_t verified = 0;    ///< Ok, with the data checked.
  std::int64_t unverified = 0;  ///< Ok, with nothing checked.
  std::int64_t skipped = 0;
  std::int64_t timeouts = 0;
  std::int64_t errors = 0;
  std::int64_t corrupt = 0;

  void add(const Measurement& row) {
    ++rows;
    switch (status_of(row)) {
      case Status::ok: ++(row.wrong_bytes == 0 ? verified : unverified); break;
      case Status::skipped: ++skipped; break;
      case Status::timeout: ++timeouts; break;
      case Status::error: ++errors; break;
      case Status::corrupt: ++corrupt; break;
    }
  }

  [[nodiscard]] std::int64_t failed() const { return timeouts + errors + corrupt; }
};

}  // namespace fabricvet::report
