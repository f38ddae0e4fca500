#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/arguments.hpp"
#include "cli/standards.hpp"
#include "cli/topology_file.hpp"
#include "plan/request.hpp"
#include "verbs/settings.hpp"

namespace fabricvet::cli {

struct RunOptions {
  plan::Request request;          ///< Its backend is settled at launch.
  std::optional<Source> backend;  ///< Nothing for auto.
  std::filesystem::path output;   ///< Empty for the default name.
  StandardFiles standards;
  TopologyChoice topology;
  std::filesystem::path resume;  ///< The file of a run to go on with; empty for a new run.
  std::filesystem::path retest;  ///< The file whose findings to test again; empty if none.
  std::string nics;              ///< Empty for NCCL_IB_HCA.
  std::string users_nics;        ///< NCCL_IB_HCA, from the environment or an nccl.conf.
  verbs::Settings verbs;
  bool force = false;
  bool dry_run = false;
  double timeout_s = 60;
};

Syntax run_syntax();

/// Throws UsageError or HelpWanted. It reads NCCL's settings, so call it while there is one thread.
RunOptions parse_run_options(Words words);

}  // namespace fabricvet::cli
