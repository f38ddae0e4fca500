#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fabricvet {

/// Orders names as people do: node2 before node10.
bool natural_less(std::string_view a, std::string_view b);

/// The names as a Slurm host list, such as "login,node[03,17-19]". Repeats are dropped.
std::string compress_hostlist(std::vector<std::string> names);

/// The names of a Slurm host list. Throws UsageError for a bad list, and for one of more than `most` names.
std::vector<std::string> expand_hostlist(std::string_view list, std::size_t most);

}  // namespace fabricvet
