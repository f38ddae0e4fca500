#include "html/sections.hpp"

namespace fabricvet::html {

Json history_of(const Run& run) {
  Json runs = Json::array();
  for (const PastRun& past : run.history) {
    runs.push_back({{"file", past.file}, {"began", past.began}, {"suite", past.suite}, {"nodes", past.nodes}});
  }
  return runs;
}

}  // namespace fabricvet::html
