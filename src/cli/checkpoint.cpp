#include "cli/checkpoint.hpp"

#include <fmt/format.h>

#include <iostream>

#include "store/store.hpp"

namespace fabricvet::cli {

bool Checkpoint::save(Run& run) {
  since_saved_.lap();
  bool saved = true;
  try {
    store::write(run, path_);
  } catch (const store::WriteError& error) {
    saved = false;
    if (!std::exchange(has_failed_, true)) std::cerr << fmt::format("\nWarning: {} The run continues.\n", error.what());
  }
  last_took_s_ = since_saved_.lap();
  add_time(run.time_spent, {Activity::saving, "", 1, last_took_s_});
  return saved;
}

void Checkpoint::save_if_due(Run& run) {
  if (since_saved_.seconds() >= 25 * last_took_s_) save(run);
}

}  // namespace fabricvet::cli
