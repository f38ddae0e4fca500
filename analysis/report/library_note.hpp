#pragma once

#include <string>

#include "report/figures.hpp"

namespace fabricvet::report {

/// What NCCL recorded for these rows: "via NET/IB; NIC mlx5_0, mlx5_1; algorithm Ring". Empty if nothing.
std::string library_note(const Figures& figures);

}  // namespace fabricvet::report
