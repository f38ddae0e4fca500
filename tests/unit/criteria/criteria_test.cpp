#include "judge/criteria.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "model/columns.hpp"
#include "model/error.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

TEST(Criteria, ReadsEverySection) {
  const Criteria criteria = parse_criteria(
      "expect: {nodes: 64, GPUs-per-node: 8, nics_per_node: 4, gpu_model: H100, oversubscription: 2:1}\n"
      "tolerance: {warn: 3 %, fail: 0.2}\n"
      "limits:\n"
      "  - {test: Collective, op: AllReduce, duplex: no, min_bytes: 1G, min_busbw_gbps: 800 Gb/s, max_time_us: 2 ms}\n",
      "c.yaml");
  std::vector<std::pair<ExpectKey, double>> counts;
  for (const Expectation& term : criteria.expectations) counts.emplace_back(term.key, term.value);
  EXPECT_THAT(counts, ElementsAre(Pair(ExpectKey::nodes, 64), Pair(ExpectKey::gpus_per_node, 8),
                                  Pair(ExpectKey::nics_per_node, 4), Pair(ExpectKey::gpu_model, -1),
                                  Pair(ExpectKey::oversubscription, 2)));
  EXPECT_THAT(criteria.expectations.at(3).names, ElementsAre("H100"));
  EXPECT_EQ(criteria.oversubscription, 2);
  EXPECT_DOUBLE_EQ(criteria.warn, 0.03);
  EXPECT_DOUBLE_EQ(criteria.fail, 0.2);
  const Limit& limit = criteria.limits.at(0);
  EXPECT_EQ(limit.line, 4);
  EXPECT_THAT(limit.cells, ElementsAre(Pair("test", "collective"), Pair("op", "all_reduce"), Pair("duplex", "0")));
  EXPECT_EQ(limit.min_bytes, kGiB);
  EXPECT_THAT(limit.bounds,
              ElementsAre(testing::FieldsAre(&Measurement::busbw_gbps, true, 100, "GB/s", BoundKind::figure),
                          testing::FieldsAre(&Measurement::time_us, false, 2000, "us", BoundKind::figure)));
}

TEST(Criteria, EveryKeyIsOptional) {
  for (const char* text : {"", "# nothing\n", "expect:\ntolerance:\nlimits:\n"}) {
    const Criteria criteria = parse_criteria(text, "c.yaml");
    EXPECT_TRUE(criteria.expectations.empty());
    EXPECT_EQ(criteria.fail, 0.10);
    EXPECT_TRUE(criteria.limits.empty());
  }
  EXPECT_DOUBLE_EQ(parse_criteria("tolerance: {fail: 2%}", "c.yaml").warn, 0.02);
}

TEST(Criteria, RefusesWhatCouldNotBeMeant) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"limits:\n- {test: host, gbps: 48}", "c.yaml, line 2: this limit has no bound"},
           {"limits: [{min_gpbs: 48}]", "did you mean 'min_gbps'"},
           {"limits: [{op: h2dd, min_gbps: 48}]", "did you mean 'h2d'"},
           {"limits: [{min_gbps: 48,5}]", "'48,5' has a comma"},
           {"limits: [{min_gbps: 48, max_gbps: 40}]", "above max_gbps"},
           {"limits: [{min_gbps: 48, min_bytes: 1G, max_bytes: 1M}]", "above max_bytes"},
           {"tolerance: {fail: 10}", "10% or 0.1"},
           {"tolerance: {warn: 20%}", "above fail"},
           {"limits: [{min_of_median: 95}]", "min_of_median"},
           {"limits: [{nic: [], min_gbps: 1}]", "a value is missing"},
           {"expect: {soak: 24}", "needs a unit"},
           {"expect: {tests: [host, nett]}", "did you mean 'net'"},
           {"expect: {tests: }", "a value is missing"},
           {"expect: {driver: '<570'}", "min_driver"},
           {"expect:\n  driver: >= 570", "in quotes"},
           {"expect: {min_cuda: [12.4, 12.8]}", "one value"},
           {"expect: {ports: {role: other}}", "asks for nothing"},
           {"groups:\n- {nodes: n[1-4], expect: {nodes: 4}}", "put a host list in quotes"},
           {"groups: [{nodes: 'n[1-', expect: {nodes: 4}}]", "c.yaml, line 1"},
           {"groups: [{nodes: 'n[1-999999]', expect: {nodes: 4}}]", "too many names"},
           {"groups: [{nodes: n1}]", "has no requirements"},
           {"groups: [{nodes: n1, tolerance: {fail: 20%}}]", "tolerance"},
           {"groups: [{nodes: n1, expect: {oversubscription: 2}}]", "whole fabric"},
           {"groups: [{nodes: n1, expect: {nodes: 1}}, {nodes: n1, expect: {nodes: 1}}]", "the same name"},
           {"fail_on_warnings: [drfit]", "did you mean 'drift'"},
           {"waivers: [{code: slow-nic}]", "'reason' is missing"},
           {"waivers: [{code: slow-nik, reason: r}]", "did you mean 'slow-nic'"},
           {"waivers: [{code: drift, expect: driver, reason: r}]", "unmet-expectation"},
           {"expect: {nodes: -4}", "whole number"}}) {
    const std::string& typed = text;
    EXPECT_THAT([&] { parse_criteria(typed, "c.yaml"); }, testing::ThrowsMessage<UsageError>(HasSubstr(message)));
  }
}

TEST(Criteria, ATermsTextReadsBackAsItself) {
  const Criteria criteria = parse_criteria(
      "expect:\n  driver: '>= 550'\n  gpu_model: it's, {odd}\n  tests: [host, net]\n  ports:\n  - role: other\n    "
      "count: 2\n"
      "limits:\n- nic: [mlx5_0, 'mlx4_0:2']\n  min_of_median: 90 %\n",
      "c.yaml");
  ASSERT_EQ(criteria.expectations.size(), 4U);
  for (const Expectation& term : criteria.expectations) {
    const Expectation again = parse_criteria("expect: {" + term.text + "}", "c").expectations.at(0);
    EXPECT_EQ(std::tie(again.text, again.names, again.value), std::tie(term.text, term.names, term.value));
  }
  const Limit again = parse_criteria("limits: [" + criteria.limits.at(0).text + "]", "c").limits.at(0);
  EXPECT_THAT(again.nics, ElementsAre("mlx5_0", "mlx4_0:2"));
}

Run two_nodes() {
  Run run;
  run.inventory.nodes = {{.name = "a"}, {.name = "b"}};
  run.inventory.ranks = {{.node = 0, .gpu = 0}, {.node = 1, .gpu = 5}};
  run.measurements = {
      {.task = {.what = {.op = Op::h2d, .bytes = kMiB}, .src = 0, .dst = 0}},
      {.task = {.what = {.op = Op::h2d, .bytes = kGiB}, .attempt = 1, .src = 1, .dst = 1}, .status = Status::timeout},
      {.task = {.what = {.test = Test::net, .bytes = kMiB}, .src = 1, .dst = 0}, .gbps = 1.5, .transport = "NET/IB"}};
  return run;
}

std::vector<std::size_t> rows_for(const std::string& selection) {
  return selected_rows(two_nodes(), parse_criteria("limits: [{min_gbps: 1, " + selection + "}]", "c").limits.at(0));
}

TEST(SelectedRows, MatchEveryCellAndTheSizes) {
  EXPECT_THAT(rows_for("op: h2d"), ElementsAre(0, 1));
  EXPECT_THAT(rows_for("op: h2d, dst_node: b"), ElementsAre(1));
  EXPECT_THAT(rows_for("src_gpu: 5"), ElementsAre(2)) << "the source of h2d is no GPU";
  EXPECT_THAT(rows_for("bytes: 1 MiB"), ElementsAre(0, 2));
  EXPECT_THAT(rows_for("min_bytes: 1G"), ElementsAre(1));
  EXPECT_THAT(rows_for("min_bytes: 0, max_bytes: 1M"), ElementsAre(0, 2));
  EXPECT_THAT(rows_for("source: cpu"), ElementsAre());
}

TEST(SelectedRows, APortMayBeAtEitherEndOrOneOfSeveral) {
  auto run = two_nodes();
  run.measurements[2].src_nic = "mlx5_1+mlx5_2";
  run.measurements[2].dst_nic = "mlx5_10";
  for (const auto& [port, rows] : {std::pair("mlx5_2", 1U), std::pair("mlx5_10", 1U), std::pair("mlx5_0", 0U)}) {
    const Limit limit = parse_criteria(fmt::format("limits: {{nic: {}, min_gbps: 1}}", port), "c").limits.at(0);
    EXPECT_EQ(selected_rows(run, limit).size(), rows) << port;
  }
}

TEST(SelectedRows, EachCellOfTheExportSelectsItsRow) {
  const auto run = two_nodes();
  const Measurement& row = run.measurements[2];
  visit_columns(run, row, ends_of(run.inventory, row.task), [](const char* name, const auto& value, const char*) {
    if (const std::string cell = as_cell(value); !cell.empty()) {
      EXPECT_THAT(rows_for(fmt::format("{}: {}", name, cell)), testing::Contains(2)) << name;
    }
  });
}

}  // namespace
}  // namespace fabricvet::judge
