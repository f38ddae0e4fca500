#pragma once

#include <string>
#include <vector>

#include "import/import.hpp"

namespace fabricvet::import {

/// Gives every run and every device a host: the log's, else `node`, else one found from the other logs and the paths.
void name_hosts(std::vector<LogFile>& files, const std::string& node);

/// Names such as node01 and node02, which are two machines however alike they are.
bool are_siblings(std::string a, std::string b);

/// A GPU model as all tools and drivers would spell it: in lower case, and without the maker's name.
std::string model_key(std::string_view model);

}  // namespace fabricvet::import
