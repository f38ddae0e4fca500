#pragma once

#include <set>
#include <string>

namespace fabricvet::probe {

/// CPUs by the kernel's numbers.
using CpuSet = std::set<int>;

/// From a list such as "0-11,96-107". Empty if it is none.
CpuSet parse_cpu_list(const std::string& list);
/// From a hexadecimal mask of any length, such as "0x00FF". Empty if it is none.
CpuSet parse_cpu_mask(const std::string& mask);
std::string format_cpu_list(const CpuSet& cpus);

}  // namespace fabricvet::probe
