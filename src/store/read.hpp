#pragma once

// What the writer needs of the reader, to copy a run into a merged file.

#include <filesystem>
#include <string>

#include "model/run.hpp"
#include "store/hdf5.hpp"

namespace fabricvet::store {

/// Both throw Problem.
Handle open_results(const std::filesystem::path& path);
/// As `read_head`, of the run in that group; "" is the root.
Run head_in(hid_t file, const std::string& group);

/// Where a merged file keeps the run of that row of /history.
inline std::string group_of_run(std::size_t row) { return "/runs/" + std::to_string(row); }

}  // namespace fabricvet::store
