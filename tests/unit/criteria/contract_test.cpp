#include "judge/contract/contract.hpp"

#include <fmt/format.h>

#include <random>

#include "../judge/runs.hpp"

namespace fabricvet::judge {
namespace {

using testing::Pair;

constexpr const char* kHostAlone = "test: host, op: h2d, engine: ce, load: alone, duplex: 0";
constexpr const char* kNetAlone = "test: net, op: copy, engine: nccl, load: alone, duplex: 0";
constexpr const char* kNetTogether = "test: net, op: copy, engine: nccl, load: together, duplex: 0";

/// Four HGX H100 nodes.
const Record& healthy() {
  static const Record kRun = accepted(4);
  return kRun;
}

/// The same, with each transfer that `is_slow` picks at this share of its speed.
Record slowed(double factor, const std::function<bool(const Task&)>& is_slow) {
  Record run = healthy();
  for (Measurement& row : run.measurements) {
    if (!is_slow(row.task)) continue;
    slow_down(row, factor);
    for (float& sample : row.samples_us) sample /= static_cast<float>(factor);
  }
  return run;
}

/// So little that no other basis minds.
Record with_weak_host_link(int rank) {
  return slowed(0.96, [=](const Task& task) { return task.what.test == Family::host && task.src == rank; });
}

double worst_of(const Record& run, const std::string& selection, const char* bound) {
  return verdict_of(run, fmt::format("limits: [{{{}, {}}}]", selection, bound)).requirements.at(0).worst;
}

std::vector<std::pair<std::string, std::int64_t>> statuses(const Verdict& verdict) {
  std::vector<std::pair<std::string, std::int64_t>> found;
  for (const Requirement& each : verdict.requirements) found.emplace_back(name_of(each.status), each.rows);
  return found;
}

TEST(Contract, EveryKeyAndLimitHasARowInTheFilesOrder) {
  const Verdict verdict = verdict_of(
      healthy(),
      fmt::format("limits: [{{{}, min_gbps: 40, max_gbps: 70}}]\n"
                  "expect: {{nodes: 4, gpus_per_node: 8, nics_per_node: 8, nic_gbit: 400, gpu_model: h100,\n"
                  "  driver: 570, min_cuda: 12.4, nccl: [2.26, 2.27], min_vbios: '96', min_nic_firmware: 28,\n"
                  "  ports: {{role: fabric, count: 8, gbit: 400}}, tests: [host, p2p, net, collective]}}",
                  kHostAlone));
  EXPECT_EQ(verdict.decision, Decision::pass);
  std::vector<std::pair<std::string, std::int64_t>> expected;
  for (const int rows : {32, 1, 4, 4, 32, 32, 4, 4, 4, 32, 32, 4, 4}) expected.emplace_back("met", rows);
  EXPECT_EQ(statuses(verdict), expected);
}

TEST(Contract, ALimitsRowHasItsWorstFigureAndItsPlace) {
  const Record run = with_weak_host_link(13);
  const double weak = worst_of(run, kHostAlone, "min_gbps: 1");
  const std::string criteria = fmt::format("limits: [{{{}, max_gbps: 99, min_gbps: {}}}]", kHostAlone, weak + 0.01);
  const Requirement row = verdict_of(run, criteria).requirements.at(0);
  EXPECT_EQ(std::tuple(row.status, row.worst, row.where, row.rows, row.unmet_rows),
            std::tuple(Compliance::unmet, weak, "node0002 GPU 5", 32, 1));
  EXPECT_THAT(told(run, criteria, Severity::fail), ElementsAre("fail slow-pcie node0002 5"));
}

TEST(Contract, WhatCannotBeHeldIsUnmeasuredAndKeepsTheRunFromPassing) {
  for (const char* criteria :
       {"expect: {soak: 1h}", "expect: {tests: [host, staging]}", "expect: {bios: 2}",
        "limits: {test: staging, min_gbps: 1}", "limits: {test: host, load: alone, min_total_gbps: 1}",
        "limits: {test: collective, min_of_line_rate: 1%}", "limits: {scope: world, min_of_median: 1%}",
        "limits: {nic: eth9, min_gbps: 1}", "limits: {test: host, min_gbps: 1, min_busbw_gbps: 1}",
        "groups: {nodes: elsewhere, expect: {driver: 570}}", "groups: {nodes: elsewhere, limits: {min_gbps: 1}}"}) {
    const Verdict verdict = verdict_of(healthy(), criteria);
    EXPECT_EQ(verdict.decision, Decision::incomplete) << criteria;
    EXPECT_EQ(verdict.requirements.at(0).status, Compliance::unmeasured) << criteria;
    EXPECT_NE(verdict.requirements.at(0).note, "") << criteria;
  }
}

TEST(Contract, ALimitIsNotMetByAPartThatHung) {
  Record run = healthy();
  for (Measurement& row : run.measurements) {
    if (row.task.what.test == Family::host && row.task.src == 3) row = {.task = row.task, .status = Status::timeout};
  }
  const Requirement row = verdict_of(run, fmt::format("limits: {{{}, min_gbps: 1}}", kHostAlone)).requirements.at(0);
  EXPECT_EQ(std::tuple(row.status, row.found, row.where), std::tuple(Compliance::unmet, "timeout", "node0001 GPU 3"));
}

TEST(Contract, ASoakCountsByHowLongItLasted) {
  Record run = one_gpu(55, {.gen = 5, .width = 16, .device_gen = 5, .device_width = 16});
  run.suite = Suite::soak;
  run.duration_s = 7201;
  EXPECT_EQ(verdict_of(run, "expect: {soak: 2h}").decision, Decision::pass);
  const Verdict longer = verdict_of(run, "expect: {soak: 3h}");
  EXPECT_EQ(std::tuple(longer.decision, longer.requirements.at(0).worst), std::tuple(Decision::incomplete, 7201));

  Record merged = healthy();
  merged.soaked = {{"node0001", 7200}, {"node0002", 60}, {"node0004", 7200}};
  EXPECT_THAT(verdict_of(merged, "expect: {soak: 2h}").gaps, ElementsAre(testing::EndsWith("on node[0002-0003]")));
}

TEST(Contract, VersionsAreComparedByTheirParts) {
  EXPECT_EQ(compare_versions("550.54.15", "550"), 0);
  EXPECT_EQ(compare_versions("570.148.08", "570.148.8"), 0);
  EXPECT_LT(compare_versions("55.1", "550"), 0);
  EXPECT_GT(compare_versions("12.10", "12.9"), 0);
  EXPECT_GT(compare_versions("12.10", "12.1"), 0);
  EXPECT_LT(compare_versions("12", "12.4"), 0);
  EXPECT_GT(compare_versions("96.00.CF.00.01", "96.00.99"), 0);
  EXPECT_EQ(compare_versions("6.8.0-60-generic", "6.8"), 0);
}

TEST(Contract, AnotherVersionFailsItsNodeGpuOrPort) {
  Record run = healthy();
  run.inventory.nodes[1].driver = "535.104.05";
  run.inventory.ranks[18].vbios = "95.00";
  run.inventory.nics[27].firmware = "9.1";
  const char* criteria = "expect: {min_driver: 550, min_vbios: '96', min_nic_firmware: 28}";
  EXPECT_THAT(told(run, criteria, Severity::fail),
              testing::UnorderedElementsAre("fail unmet-expectation node0002", "fail unmet-expectation node0003 2",
                                            "fail unmet-expectation node0004 3"));
  const Requirement driver = verdict_of(run, criteria).requirements.at(0);
  EXPECT_EQ(std::tuple(driver.found, driver.where, driver.unmet_rows), std::tuple("535.104.05", "node0002", 1));
}

TEST(Contract, PortsAreCountedByRoleAndRate) {
  Record run = healthy();
  for (int node = 0; node < 4; ++node) {
    run.inventory.nics.push_back({.node = node, .name = "eth0", .state = "up", .rate_gbit = 1});
    run.inventory.nics.push_back({.node = node, .name = "eth1", .state = "up", .rate_gbit = node == 2 ? 100 : 200});
  }
  EXPECT_THAT(told(run, "expect: {ports: {role: other, count: 2}, nics_per_node: 8}"), IsEmpty());
  EXPECT_THAT(told(run, "expect: {ports: {role: other, count: 1, gbit: 200}}"),
              ElementsAre("fail unmet-expectation node0003"));
  EXPECT_EQ(verdict_of(run, "expect: {ports: {role: other, gbit: 10}}").requirements.at(0).unmet_rows, 4);
  EXPECT_EQ(verdict_of(run, "expect: {ports: {role: fabric, count: 9}}").requirements.at(0).unmet_rows, 4);
}

TEST(Contract, AGroupsTermReplacesTheSameTermForItsNodes) {
  Record run =
      slowed(0.5, [](const Task& task) { return task.what.test == Family::net && (task.src < 16 || task.dst < 16); });
  run.inventory.nodes[0].driver = run.inventory.nodes[1].driver = "535.1";
  const Verdict verdict = verdict_of(run, fmt::format("expect: {{nodes: 4, min_driver: 570}}\n"
                                                      "limits: [{{{0}, min_gbps: 40}}]\n"
                                                      "groups:\n"
                                                      "- name: old\n"
                                                      "  nodes: node[0001-0002] node0009\n"
                                                      "  expect: {{nodes: 2, driver: 535}}\n"
                                                      "  limits: [{{min_gbps: 20, {0}}}]\n",
                                                      kNetAlone));
  const std::int64_t all = verdict_of(run, fmt::format("limits: {{{}, min_gbps: 1}}", kNetAlone)).requirements[0].rows;
  const std::int64_t among_new = verdict.requirements.at(2).rows;
  EXPECT_THAT(statuses(verdict), ElementsAre(Pair("met", 1), Pair("met", 2), Pair("met", among_new), Pair("met", 1),
                                             Pair("met", 2), Pair("met", all - among_new)));
  EXPECT_EQ(verdict.requirements.back().group, "old");
  EXPECT_THAT(verdict.not_covered, Contains(HasSubstr("node0009 of the group old")));
}

TEST(Contract, AGroupsOtherTermsComeOnTop) {
  const Verdict verdict = verdict_of(
      healthy(),
      fmt::format("limits: {{{0}, min_gbps: 99}}\ngroups: {{nodes: node0001, limits: {{{0}, max_gbps: 99}}}}",
                  kHostAlone));
  EXPECT_THAT(statuses(verdict), ElementsAre(Pair("unmet", 32), Pair("met", 8)));
}

TEST(Contract, SharesAreOfEachRowsOwnLineRate) {
  for (const auto& [selection, line] : {std::pair(kHostAlone, pcie_line_gbps(5, 16)), std::pair(kNetAlone, 50.0),
                                        std::pair("engine: verbs, op: copy, load: alone, duplex: 0", 50.0),
                                        std::pair("test: p2p, engine: ce, load: alone", 450.0)}) {
    EXPECT_NEAR(worst_of(healthy(), selection, "min_of_line_rate: 1%"),
                worst_of(healthy(), selection, "min_gbps: 1") / line, 1e-9)
        << selection;
  }
}

TEST(Contract, AShareOfTheMedianFindsWhatTheToleranceLetsPass) {
  const Record run = with_weak_host_link(13);
  const double least = worst_of(healthy(), kHostAlone, "min_of_median: 1%");
  const auto criteria = [&](const char* more) {
    return fmt::format("limits: {{{}, {}min_of_median: {}}}", kHostAlone, more, least - 0.001);
  };
  EXPECT_THAT(told(healthy(), criteria("")), IsEmpty());
  EXPECT_THAT(told(run, criteria(""), Severity::fail), ElementsAre("fail slow-pcie node0002 5"));
  EXPECT_THAT(told(run, criteria("dst_node: node0002, dst_gpu: 5, "), Severity::fail),
              ElementsAre("fail slow-pcie node0002 5"))
      << "its peers need not be selected";
}

TEST(Contract, ALatencyFallsShortOfTheMedianByBeingLonger) {
  const Record run = slowed(0.5, [](const Task& task) { return task.what.op == Op::pingpong && task.src == 2; });
  const Requirement row = verdict_of(run, "limits: {op: pingpong, min_of_median: 70%}").requirements.at(0);
  EXPECT_EQ(row.status, Compliance::unmet);
  EXPECT_NEAR(row.worst, 0.5, 0.1);
  EXPECT_THAT(row.where, testing::StartsWith("node0001 GPU 2"));
}

TEST(Contract, EveryNodeHasATotalAndASlowReceiverIsNotPutOnItsSenders) {
  const std::string of_host = "limits: {test: host, op: h2d, load: together, duplex: 0, engine: ce, min_total_gbps: 1}";
  EXPECT_THAT(statuses(verdict_of(healthy(), of_host)), ElementsAre(Pair("met", 4)));

  const double total = worst_of(healthy(), kNetTogether, "min_total_gbps: 1");
  EXPECT_NEAR(total, 8 * worst_of(healthy(), kNetTogether, "min_gbps: 1"), 0.05 * total);
  const Record run = slowed(0.9, [](const Task& task) { return task.what.test == Family::net && task.dst / 8 == 2; });
  const Verdict verdict = verdict_of(run, fmt::format("limits: {{{}, min_total_gbps: {}}}", kNetTogether, total - 1));
  EXPECT_THAT(verdict.requirements.at(0).where, testing::EndsWith(" to node0003"));
  EXPECT_THAT(verdict.exclude, ElementsAre("node0003"));
}

TEST(Contract, WarningsFailIfTheCriteriaSaySo) {
  Record run = healthy();
  run.inventory.nodes[2].kernel = "5.4";
  ASSERT_THAT(told(run), ElementsAre(testing::StartsWith("warn drift")));
  for (const char* choice : {"yes", "[memlock, drift]", "Drift"})
    EXPECT_EQ(verdict_of(run, fmt::format("fail_on_warnings: {}", choice)).decision, Decision::fail) << choice;
  for (const char* choice : {"no", "[memlock]", "yes\nwaivers: {code: drift, reason: planned}"})
    EXPECT_EQ(verdict_of(run, fmt::format("fail_on_warnings: {}", choice)).decision, Decision::pass) << choice;
  const std::vector<std::string> evidence = verdict_of(run, "fail_on_warnings: yes").findings.at(0).evidence;
  EXPECT_THAT(evidence.at(0), testing::HasSubstr("5.4 on node0003"));
  EXPECT_THAT(evidence.at(1), testing::HasSubstr("count this warning as a failure"));
}

TEST(Contract, AWaiverCoversWhatItNamesAndNothingElse) {
  const Record run = slowed(0.7, [](const Task& task) { return task.what.test == Family::host && task.src == 13; });
  const auto judged = [&](const char* waiver) {
    return verdict_of(
        run, fmt::format("limits: {{{}, min_gbps: 45}}\nwaivers: {{{}, reason: riser on order}}", kHostAlone, waiver));
  };
  const Verdict waived = judged("code: slow-pcie, node: node0002, gpu: 5");
  EXPECT_EQ(waived.decision, Decision::pass);
  EXPECT_THAT(waived.exclude, IsEmpty());
  EXPECT_EQ(std::tuple(waived.findings.at(0).waiver, waived.waivers.at(0).findings), std::tuple("riser on order", 1));
  EXPECT_EQ(std::tuple(waived.requirements.at(0).status, waived.requirements.at(0).waived),
            std::tuple(Compliance::unmet, true));
  for (const char* other :
       {"code: slow-nic, node: node0002", "code: slow-pcie, node: node0001", "code: slow-pcie, node: node0002, gpu: 4",
        "code: slow-pcie, nic: mlx5_5", "code: slow-pcie, switch: leaf01"}) {
    const Verdict verdict = judged(other);
    EXPECT_EQ(std::tuple(verdict.decision, verdict.waivers.at(0).findings, verdict.requirements.at(0).waived),
              std::tuple(Decision::fail, 0, false))
        << other;
  }
}

TEST(Contract, AWaiverMayNameOneExpectation) {
  Record run = healthy();
  run.inventory.nodes[1].driver = run.inventory.nodes[1].nccl = "1";
  const Verdict verdict = verdict_of(run,
                                     "expect: {min_driver: 550, nccl: 2.27}\n"
                                     "waivers: {code: unmet-expectation, expect: driver, node: node0002, reason: r}");
  EXPECT_EQ(std::tuple(verdict.decision, verdict.requirements.at(0).waived, verdict.requirements.at(1).waived),
            std::tuple(Decision::fail, true, false));
}

TEST(Contract, ALimitThatNoFindingAccountsForFailsByItself) {
  const Criteria criteria;
  const RunIndex index(healthy(), criteria);
  Verdict verdict;
  settle_contract(index, {{{.status = Compliance::unmet}, {0}}}, verdict);
  EXPECT_EQ(std::tuple(verdict.findings.at(0).severity, verdict.findings.at(0).code),
            std::tuple(Severity::fail, "unmet-limit"));
}

TEST(Contract, ARunFailsExactlyIfABoundIsBeyondItsWorstRow) {
  std::mt19937 random(17);
  const std::array selections{kHostAlone, kNetAlone, kNetTogether, "test: p2p, engine: sm",
                              "test: host, load: together"};
  const std::array bounds{"min_gbps", "min_of_line_rate", "min_of_median", "min_total_gbps"};
  for (int trial = 0; trial < 24; ++trial) {
    const char* selection = selections.at(random() % selections.size());
    const char* bound = bounds.at(random() % bounds.size());
    const double worst = worst_of(healthy(), selection, fmt::format("{}: 0.001", bound).c_str());
    if (std::isnan(worst)) continue;
    const double factor = std::uniform_real_distribution(0.98, 1.02)(random);
    const std::string criteria =
        fmt::format("limits: {{{}, {}: {}}}", selection, bound, std::min(worst * factor, worst < 1 ? 1 : HUGE_VAL));
    const Verdict verdict = verdict_of(healthy(), criteria);
    EXPECT_EQ(verdict.requirements.at(0).status, factor > 1 ? Compliance::unmet : Compliance::met) << criteria;
    EXPECT_EQ(verdict.decision, factor > 1 ? Decision::fail : Decision::pass) << criteria;
  }
}

TEST(Narrowing, EachKindIsTold) {
  EXPECT_THAT(verdict_of(healthy()).only, IsEmpty());
  Record older = healthy();
  older.provenance["command"] = "fabricvet run -o 'it'\\''s --gpu 1' --sizes=1M --pair 0:1 --sizes 4K";
  EXPECT_THAT(verdict_of(older).only, ElementsAre("--sizes 4K --pair 0:1"));

  Record few_ranks = healthy();
  few_ranks.source = Source::cuda;
  few_ranks.inventory.nodes[0].pci_gpus = 10;
  EXPECT_THAT(verdict_of(few_ranks).only, ElementsAre("32 of 34 GPUs"));

  Record few_ports = accepted(2, {}, false);
  for (Nic& nic : few_ports.inventory.nics) nic.choice = nic.gpu == 0 ? PortChoice::required : PortChoice::excluded;
  EXPECT_THAT(verdict_of(few_ports).only, ElementsAre(HasSubstr("--nics")));
}

}  // namespace
}  // namespace fabricvet::judge
