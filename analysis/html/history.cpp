#include "history/output.hpp"
#include "html/sections.hpp"

namespace fabricvet::html {

Json history_of(const Run& run) {
  Json runs = Json::array();
  for (const PastRun& past : run.history) {
    runs.push_back({{"file", past.file},
                    {"began", history::minute_of(past)},
                    {"suite", past.suite},
                    {"narrowed", past.narrowed},
                    {"complete", past.complete},
                    {"nodes", past.nodes}});
  }
  return runs;
}

Json repairs_of(const std::vector<judge::Repair>& repairs) {
  Json list = Json::array();
  for (const judge::Repair& each : repairs)
    list.push_back({{"summary", each.finding.summary}, {"found", each.found_in}, {"cleared", each.cleared_in}});
  return list;
}

}  // namespace fabricvet::html
