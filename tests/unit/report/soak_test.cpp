#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>

#include "report/summary.hpp"

namespace fabricvet::report {
namespace {

TEST(SoakSummary, GivesFirstMedianLastAndLowest) {
  fabricvet::Run run{.suite = Suite::soak, .inventory = {.nodes = {{.name = "solo"}}, .ranks = {{}}}};
  double at_s = 0;
  for (const double gbps : {55.0, 53.0, 20.0, 52.0, 51.0}) {
    run.measurements.push_back(
        {.task = {.what = {.op = Op::h2d, .bytes = 1024}, .src = 0, .dst = 0}, .gbps = gbps, .elapsed_s = at_s += 10});
  }
  std::ostringstream out;
  write_summary(run, out);
  EXPECT_THAT(out.str(), testing::ContainsRegex("55.0 +52.0 +51.0 +20.0 .*GPU 0 at 30 s"));
}

}  // namespace
}  // namespace fabricvet::report
