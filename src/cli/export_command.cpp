#include <iostream>

#include "cli/commands.hpp"
#include "cli/standards.hpp"
#include "judge/judge.hpp"
#include "model/error.hpp"
#include "report/csv.hpp"
#include "report/json.hpp"
#include "report/prometheus.hpp"
#include "store/store.hpp"

namespace fabricvet::cli {

int export_command(Words words) {
  const Arguments arguments(
      {"export",
       "Print the measurements of a results file for other tools.",
       {{"format", "F", "csv (the default), json (with the inventory) or prometheus (with the verdict)"},
        {"compact", "", "For prometheus: one series for each part, in place of those of each measurement"}},
       "FILE.h5"},
      words);
  const std::string_view format = arguments.choice("format", {"csv", "json", "prometheus"}, "format");
  if (arguments.has("compact") && format != "prometheus")
    throw UsageError("--compact applies only to Prometheus metrics. Add --format prometheus.");
  Run run = store::read(arguments.operand());
  if (format == "csv") {
    report::write_csv(run, std::cout);
  } else if (format == "json") {
    report::write_run_json(run, std::cout);
  } else {
    const judge::Criteria criteria = Standards().apply_to(run);
    report::write_prometheus(run, judge::judge(run, criteria).verdict,
                             arguments.has("compact") ? report::Metrics::by_part : report::Metrics::by_measurement,
                             std::cout);
  }
  return 0;
}

}  // namespace fabricvet::cli
