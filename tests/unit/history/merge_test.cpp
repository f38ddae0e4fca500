// Each of these is a way in which a merge could pass what is not mended.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "history/diff.hpp"
#include "model/error.hpp"
#include "report/ticket/ticket.hpp"
#include "rig.hpp"

namespace fabricvet::history {
namespace {

using testing::HasSubstr;
using Results = fabricvet::Run;

constexpr const char* kNicFails = "fail slow-nic@node0001";
constexpr const char* kCorrupt = "{part: nvlink, node: node0002, gpu: 1, effect: corrupt}";
constexpr const char* kWrongData = "fail wrong-data@node0002";

Results with_other_gpu(Results run, int rank) {
  run.inventory.ranks[rank].uuid = run.inventory.ranks[rank].serial = "new";
  return run;
}

TEST(Merge, TheLaterRunCounts) {
  EXPECT_OUTCOME(merged({with_slow_nic(), healthy()}), "pass");
  EXPECT_OUTCOME(merged({healthy(), with_slow_nic()}), kNicFails);
  const Results mended = merged({with_slow_nic(), healthy()});
  const auto is_old = [&](const Measurement& row) {
    return row.task.attempt == 0 && row.task.round < mended.history[1].first_round;
  };
  EXPECT_EQ(std::ranges::count_if(mended.measurements, is_old), 0);
}

TEST(Merge, ATestHasRunOnANodeWhoseFiguresWentWithItsPartnersRetests) {
  const std::string criteria = "expect: {tests: [net]}";
  const plan::Request quick{.suite = Suite::quick};
  const char* both = "{part: nic, node: node0001, factor: 0.5}, {part: nic, node: node0002, factor: 0.5}";
  Results all = merged({simulated({both, 6, quick, criteria}), simulated({"", 2, quick, criteria})});
  const Layout layout(all.inventory);
  std::erase_if(all.measurements, [&](const Measurement& row) {
    return row.task.what.test == Kind::net && (layout.node_of(row.task.src) == 2 || layout.node_of(row.task.dst) == 2);
  });
  EXPECT_EQ(verdict_on(all).requirements.at(0).status, Compliance::met);
  const Results never = simulated({"", 2, {.tests = {Kind::host}}, criteria});
  EXPECT_EQ(verdict_on(merged({never, never})).requirements.at(0).status, Compliance::unmeasured);
}

TEST(Merge, OtherTestsSizesAndNodesClearNothing) {
  EXPECT_OUTCOME(merged({with_slow_nic(), simulated({.request = {.tests = {Kind::host, Kind::p2p}}})}), kNicFails);
  EXPECT_OUTCOME(merged({with_slow_nic(), simulated({.request = {.tests = {Kind::net}, .sizes = {4096}}})}), kNicFails);
  EXPECT_OUTCOME(merged({with_slow_nic(), elsewhere(healthy())}), kNicFails);
  EXPECT_OUTCOME(merged({with_slow_nic(), as_soak(healthy())}), kNicFails);
}

TEST(Merge, ARunThatIsNotKnownToBeLaterClearsNothing) {
  std::vector<Input> inputs{on_day(1, with_slow_nic()), on_day(1, healthy())};
  inputs[1].runs[0].id += " too";
  EXPECT_THAT(outcome_of(merge(inputs, std::nullopt)), HasSubstr(kNicFails));
}

TEST(Merge, NodesThatAreSlowAlikeDoNotClearEachOther) {
  const char* both = "{part: nic, node: node0001, factor: 0.84}, {part: nic, node: node0002, factor: 0.84}";
  const Results by_themselves = simulated({both, 2});
  ASSERT_EQ(outcome_of(by_themselves), "pass");
  const Results all = merged({simulated({both, 8}), by_themselves});
  EXPECT_THAT(verdict_on(all).exclude, testing::ElementsAre("node0001", "node0002")) << account_of(all);
}

TEST(Merge, AJobOfSlowNodesIsHeldAgainstTheOthers) {
  const Results slow = elsewhere(simulated({"{part: pcie, node: all, factor: 0.85}", 2}));
  ASSERT_EQ(verdict_on(slow).decision, Decision::pass);
  EXPECT_EQ(verdict_on(merged({slow, healthy()})).decision, Decision::fail);
  EXPECT_EQ(verdict_on(merged({healthy(), slow})).decision, Decision::fail);
}

TEST(Merge, AFailureIsNotClearedByAllBecomingAsSlow) {
  const Results all_slow = simulated({"{part: nic, node: all, factor: 0.84}"});
  ASSERT_EQ(verdict_on(all_slow).decision, Decision::pass);
  const Results all = merged({simulated({"{part: nic, node: node0001, gpu: 3, factor: 0.84}"}), all_slow});
  EXPECT_OUTCOME(all, kNicFails);
  EXPECT_THAT(account_of(all), HasSubstr("was needed"));
  const std::vector<std::string> evidence = verdict_on(all).findings.at(0).evidence;
  EXPECT_THAT(evidence.at(0), testing::EndsWith(" GB/s"));
  EXPECT_THAT(evidence.at(1), HasSubstr("To clear it"));
}

TEST(Merge, APortThatStaysDownFailsThoughARetestOfItsNodeAloneCannotTell) {
  const auto with_port_down = [](Results run) {
    std::ranges::find(run.inventory.nics, 3, &Nic::gpu)->state = "down";
    return run;
  };
  EXPECT_OUTCOME(merged({with_port_down(healthy()), with_port_down(simulated({.nodes = 1}))}),
                 "fail port-down@node0001");
  EXPECT_OUTCOME(merged({with_port_down(healthy()), simulated({.request = {.tests = {Kind::host}}})}),
                 "fail port-down@node0001");
  EXPECT_OUTCOME(merged({with_port_down(healthy()), healthy()}), "pass");
}

TEST(Merge, AFaultOfTheFabricNeedsAJobAsLarge) {
  const std::string leaves = "nodes_per_leaf: 3\n";
  const Results first = simulated({.faults = "{part: uplink, leaf: leaf02, factor: 0.4}", .nodes = 9, .more = leaves});
  EXPECT_OUTCOME(merged({first, simulated({.nodes = 5, .more = leaves})}), "fail slow-switch");
  EXPECT_OUTCOME(merged({first, simulated({.nodes = 9, .more = leaves})}), "pass");
}

TEST(Merge, AFaultOfAHashedFabricStaysUntilItIsMended) {
  for (const char* fault :
       {"{part: cable, leaf: leaf03, spine: spine02, factor: 0.1}", "{part: spine, spine: spine02, factor: 0.1}"}) {
    Job job{.faults = fault, .nodes = 8, .more = "nodes_per_leaf: 3\nspines: 4\nrouting: ecmp\n"};
    const Results first = simulated(job);
    const std::string found = job.faults.find("leaf") == std::string::npos ? "fail slow-spine" : "fail slow-switch";
    EXPECT_OUTCOME(first, found);
    job.faults.clear();
    EXPECT_OUTCOME(merged({first, simulated(job)}), "pass");
    job.nodes = 3;
    EXPECT_OUTCOME(merged({first, simulated(job)}), found);
  }
}

TEST(Merge, WrongDataStaysUntilASoakAReplacementOrAWaiver) {
  const Results first = simulated({kCorrupt});
  EXPECT_OUTCOME(merged({first, healthy()}), kWrongData);
  EXPECT_OUTCOME(merged({first, healthy(), as_soak(healthy())}), "pass");
  EXPECT_OUTCOME(merged({first, with_other_gpu(healthy(), 9)}), "pass");
  const char* waiver = "waivers: [{code: wrong-data, nodes: node0002, reason: RMA 7}]";
  const Verdict waived = verdict_on(merge(day_by_day({first, healthy()}), waiver));
  EXPECT_EQ(waived.decision, Decision::pass);
  EXPECT_EQ(waived.findings.at(0).waiver, "RMA 7");
}

TEST(Merge, WrongDataOutlastsWhatOnlyLooksLikeASoakOrAReplacement) {
  const Results first = simulated({kCorrupt});
  Results cut_short = as_soak(healthy());
  cut_short.complete = false;
  Results swapped = healthy();
  std::swap(swapped.inventory.ranks[9].uuid, swapped.inventory.ranks[20].uuid);
  Results unknown = healthy();
  unknown.inventory.ranks[9].uuid = unknown.inventory.ranks[9].serial = "";
  for (const Results& later : {cut_short, swapped, unknown, with_other_gpu(healthy(), 10),
                               as_soak(elsewhere(healthy())), as_soak(simulated({.request = {.tests = {Kind::host}}}))})
    EXPECT_THAT(outcome_of(merged({first, later})), HasSubstr(kWrongData));
  EXPECT_OUTCOME(merged({as_soak(healthy()), first}), kWrongData);
}

TEST(Merge, WhatASoakFoundNeedsASoakAsLong) {
  const Results first = as_soak(with_slow_nic());
  EXPECT_OUTCOME(merged({first, healthy()}), kNicFails);
  EXPECT_OUTCOME(merged({first, as_soak(healthy(), 60)}), kNicFails);
  EXPECT_OUTCOME(merged({first, as_soak(healthy())}), "pass");
}

TEST(Merge, ANewPartOwesEveryCase) {
  const Results only_net = with_other_gpu(simulated({.request = {.tests = {Kind::net}}}), 0);
  EXPECT_OUTCOME(merged({healthy(), only_net}), "incomplete");
  EXPECT_OUTCOME(merged({healthy(), only_net, with_other_gpu(healthy(), 0)}), "pass");
}

TEST(Merge, NodesThatRanLessThanTheOthersAreNotAccepted) {
  EXPECT_OUTCOME(merged({healthy(), elsewhere(simulated({.request = {.tests = {Kind::host}}}))}), "incomplete");
  EXPECT_OUTCOME(merged({healthy(), elsewhere(simulated({.request = {.suite = Suite::quick}}))}), "incomplete");
  EXPECT_OUTCOME(merged({healthy(), elsewhere(simulated({.nodes = 1}))}), "incomplete");
  EXPECT_OUTCOME(merged({healthy(), elsewhere(healthy())}), "pass");
}

TEST(Merge, WhatARunDidNotGetToIsOwed) {
  Results cut_short = healthy();
  cut_short.complete = false;
  cut_short.measurements.resize(cut_short.measurements.size() / 2);
  EXPECT_OUTCOME(merged({cut_short, simulated({.request = {.tests = {Kind::host}}})}), "incomplete");
  EXPECT_OUTCOME(merged({cut_short, healthy()}), "pass");
  const Results hung = simulated({"{part: nic, node: node0001, gpu: 3, effect: hang}"});
  EXPECT_NE(verdict_on(merged({hung, simulated({.nodes = 3})})).decision, Decision::pass)
      << "the job's collectives never ran";
  EXPECT_OUTCOME(merged({hung, healthy()}), "pass");
}

TEST(Merge, TheContractHoldsForTheWhole) {
  const char* contract =
      "expect: {nodes: 8, soak: 1h}\nlimits: [{test: net, engine: nccl, op: copy, load: alone, min_gbps: 40}]";
  const auto statuses = [&](const std::vector<Results>& runs) {
    std::string text;
    const Verdict verdict = verdict_on(merge(day_by_day(runs), contract));
    for (const Requirement& each : verdict.requirements) text += std::string(name_of(each.status)) + " ";
    return text;
  };
  const Results others = elsewhere(healthy());
  EXPECT_EQ(statuses({with_slow_nic(), others, as_soak(others)}), "met unmeasured unmet ");
  EXPECT_EQ(statuses({with_slow_nic(), others, as_soak(others), simulated({.nodes = 3}), as_soak(healthy())}),
            "met met met ");
}

/// Each requirement's status, with a star if it is waived.
std::string compliance_of(const Results& run) {
  std::string text;
  for (const Requirement& each : verdict_on(run).requirements)
    text += fmt::format("{}{} ", name_of(each.status), each.waived ? "*" : "");
  return text;
}

constexpr const char* kWorldLimit =
    "limits: [{test: collective, op: all_reduce, scope: world, min_bytes: 1G, min_busbw_gbps: 300}]\n";

TEST(Merge, AWaiverCoversOnlyTheRowsOfItsFinding) {
  const std::string limit = kWorldLimit;
  const std::vector<Input> mended = day_by_day({with_slow_nic(), simulated({.nodes = 3})});
  const Results unrelated =
      merge(mended, limit + "expect: {min_driver: 999}\nwaivers: [{code: unmet-expectation, reason: x}]");
  EXPECT_OUTCOME(unrelated, "fail unmet-limit");
  EXPECT_THAT(account_of(unrelated), HasSubstr("before the repairs"));
  const std::string waiver = limit + "waivers: [{code: slow-nic, nodes: node0001, reason: x}]";
  for (const Results& run : {merge(day_by_day({with_slow_nic()}), waiver),
                             merge(day_by_day({with_slow_nic(), simulated({kSlowNic, 3})}), waiver)}) {
    EXPECT_OUTCOME(run, "pass");
    EXPECT_EQ(compliance_of(run), "unmet* ");
  }
}

TEST(Merge, KeepsEachNodesTotalWhole) {
  const char* totals = "limits: [{test: net, engine: nccl, op: copy, load: together, min_total_gbps: 340}]";
  EXPECT_OUTCOME(merge(day_by_day({simulated({.nodes = 6}), simulated({.nodes = 5})}), totals), "pass");
  EXPECT_OUTCOME(merge(day_by_day({with_slow_nic(), simulated({.nodes = 3})}), totals), "pass");
}

TEST(Merge, TransfersThatShareALinkClearItHoweverTheyDivideIt) {
  const auto on_shared_nics = [](const char* faults) { return simulated({.faults = faults, .type = "hgx-h100-4nic"}); };
  Results mended = on_shared_nics("");
  for (Measurement& row : mended.measurements) {
    const Task& task = row.task;
    if (task.what.test == Kind::net && task.what.engine == Engine::nccl && task.what.load == Load::together)
      row.gbps *= task.src % 2 == 0 ? 1.3 : 0.7;
  }
  ASSERT_EQ(outcome_of(mended), "pass") << account_of(mended);
  EXPECT_OUTCOME(merged({on_shared_nics(kSlowNic), mended}), "pass");
}

TEST(Merge, SmallJobsDoNotStandForOneOfAll) {
  const Results halves = merge(day_by_day({healthy(), elsewhere(healthy())}), kWorldLimit);
  EXPECT_THAT(verdict_on(halves).only, testing::ElementsAre("jobs of at most 4 nodes"));
  EXPECT_EQ(compliance_of(halves), "unmeasured ");
  const Results whole = merge(day_by_day({healthy(), simulated({.nodes = 3})}), kWorldLimit);
  EXPECT_THAT(verdict_on(whole).only, testing::IsEmpty());
  EXPECT_EQ(compliance_of(whole), "met ");
}

TEST(Merge, ASoakCountsOnlyIfItLoadsAllLinksForAsLongAsTheContractAsks) {
  const char* hour = "expect: {soak: 1h}";
  const Results of_host = as_soak(simulated({.request = {.tests = {Kind::host}}}));
  EXPECT_EQ(compliance_of(merge(day_by_day({of_host}), hour)), "unmeasured ");
  EXPECT_EQ(compliance_of(merge(day_by_day({healthy(), of_host}), hour)), "unmeasured ");
  const std::vector<Results> runs{as_soak(healthy()), simulated({kCorrupt}), as_soak(healthy(), 60)};
  EXPECT_THAT(outcome_of(merge(day_by_day(runs), hour)), HasSubstr(kWrongData));
}

TEST(Merge, ANodeThatGaveUpAPartOwesEveryCase) {
  Results borrowed = simulated({.nodes = 3});
  borrowed.inventory.ranks[9].uuid = healthy().inventory.ranks[25].uuid;
  borrowed.inventory.ranks[9].serial = healthy().inventory.ranks[25].serial;
  const Results all = merged({healthy(), borrowed});
  EXPECT_OUTCOME(all, "incomplete");
  EXPECT_THAT(account_of(all), HasSubstr("node0004 has given up a part"));
}

TEST(Merge, ACloserLookAtSomeNodesAsksNoMoreOfTheOthers) {
  EXPECT_OUTCOME(merged({healthy(), simulated({.nodes = 2, .request = {.suite = Suite::full}})}), "pass");
}

TEST(Merge, WrongDataInARackIsClearedByASoakAndItsTest) {
  const Results sound = simulated({.type = "gb200-nvl72"});
  const Results first = simulated({.faults = kCorrupt, .type = "gb200-nvl72"});
  Results soak = as_soak(sound);
  std::erase_if(soak.measurements, [](const Measurement& row) { return row.task.what.test == Kind::rack; });
  std::erase_if(soak.plan, [](const Task& task) { return task.what.test == Kind::rack; });
  EXPECT_OUTCOME(merged({first, sound}), kWrongData);
  EXPECT_OUTCOME(merged({first, sound, soak}), "pass");
}

TEST(Merge, ATicketTellsOfThePartAndTheRunThatFailed) {
  Results first = simulated({"{part: pcie, node: node0002, gpu: 1, factor: 0.5}"});
  first.provenance = {{"slurm_job", "4711"}, {"started", "2025-03-01T08:00:00Z"}};
  first.inventory.ranks[9].xids = "79 at noon";
  const Results all = merged({first, with_other_gpu(simulated({.request = {.tests = {Kind::p2p}}}), 9)});
  const report::Ticket ticket = report::tickets_of(all, verdict_on(all)).at(0);
  EXPECT_EQ(std::pair(ticket.job, ticket.started),
            std::pair(first.provenance["slurm_job"], first.provenance["started"]));
  EXPECT_THAT(ticket.xids, testing::ElementsAre(HasSubstr("Xid 79")));
  std::map<std::string, std::string> facts;
  for (const report::Fact& fact : ticket.devices.at(1).facts) facts[fact.key] = fact.value;
  EXPECT_EQ(facts["uuid"], first.inventory.ranks[9].uuid);
  EXPECT_EQ(facts["replaced_by"], "new");
  EXPECT_THAT(ticket.command, HasSubstr("--tests host"));
}

TEST(Ticket, OfARackNamesItsChassis) {
  const Results run = simulated({.faults = "{part: nvswitch, rack: rack01, factor: 0.8}", .type = "gb200-nvl72"});
  const report::Fact serial = report::tickets_of(run, verdict_on(run)).at(0).devices.at(0).facts.at(0);
  EXPECT_EQ(serial.key + " " + serial.value, "serial " + run.inventory.ranks[0].domain.chassis);
}

TEST(Contract, AGroupsMemberThatMetNoOtherIsUnmeasured) {
  const auto held_to = [](const char* nodes) {
    return simulated(
        {.nodes = 16,
         .criteria = fmt::format(
             "groups: [{{name: g, nodes: '{}', limits: [{{test: net, engine: nccl, op: copy, min_gbps: 1}}]}}]",
             nodes)});
  };
  EXPECT_EQ(compliance_of(held_to("node[0001-0002]")), "met ");
  EXPECT_EQ(compliance_of(held_to("node[0001,0002,0016]")), "unmeasured ");
}

TEST(Contract, ADriverMayBeNamedByItsBranch) {
  EXPECT_EQ(compliance_of(merge(day_by_day({healthy()}), "expect: {min_driver: R500}")), "met ");
}

TEST(Merge, RefusesWhatDoesNotBelongTogether) {
  Results real = healthy();
  real.source = Source::cuda;
  EXPECT_THAT(
      [&] {
        merged({healthy(), real});
      },
      testing::ThrowsMessage<UsageError>(HasSubstr("do not belong together")));
  Results strict = healthy();
  Results lax = healthy();
  strict.criteria = "limits: [{test: host, min_gbps: 100}]";
  EXPECT_EQ(merged({strict, lax}).criteria, strict.criteria);
  lax.criteria = "{}";
  EXPECT_THAT([&] { merged({strict, lax}); }, testing::ThrowsMessage<UsageError>(HasSubstr("different criteria")));
}

Difference between(const Results& before, const Results& after) {
  return difference_of({&before, on_day(1, before).runs}, {&after, on_day(2, after).runs});
}

TEST(Diff, AFindingIsFixedOnlyByARunThatClearsIt) {
  const Difference mended = between(with_slow_nic(), simulated({"{part: pcie, node: node0003, gpu: 0, factor: 0.5}"}));
  ASSERT_EQ(mended.fixed.size(), 1U);
  ASSERT_EQ(mended.added.size(), 1U);
  EXPECT_EQ(mended.fixed[0].code + " " + mended.added[0].code, "slow-nic slow-pcie");
  EXPECT_TRUE(mended.remaining.empty());
  const Difference untested = between(with_slow_nic(), simulated({.request = {.tests = {Kind::host}}}));
  EXPECT_EQ(std::tuple(untested.fixed.size(), untested.remaining.size(), untested.uncleared), std::tuple(0U, 1U, 1U));
}

TEST(Diff, APartIsOneFaultWhetherItsPeersOrALimitShowedIt) {
  const Results& by_peers = with_slow_nic();
  Results by_limit = simulated({.faults = "{part: nic, node: node0001, gpu: 3, factor: 0.93}"});
  by_limit.criteria = "limits: [{test: net, engine: verbs, op: copy, load: alone, min_of_median: 95%}]";
  ASSERT_EQ(outcome_of(by_limit), kNicFails) << account_of(by_limit);
  const Difference difference = between(by_peers, by_limit);
  EXPECT_EQ(std::tuple(difference.added.size(), difference.remaining.size()), std::tuple(0U, 1U));
  const std::vector<Finding> findings = verdict_on(merged({by_peers, by_limit})).findings;
  EXPECT_EQ(std::ranges::count(findings, "slow-nic", &Finding::code), 1);
}

TEST(Diff, ATermIsFixedOnlyByAClusterThatMeetsIt) {
  Results before = healthy();
  before.criteria = "expect: {min_driver: 999}";
  EXPECT_EQ(between(before, healthy()).fixed.size(), 0U);
  EXPECT_EQ(between(before, healthy()).remaining.size(), 1U);
  Results upgraded = healthy();
  for (Node& node : upgraded.inventory.nodes) node.driver = "999.1";
  EXPECT_EQ(between(before, upgraded).fixed.size(), 1U);
}

TEST(Diff, TellsPartsVersionsAndThePartsWhoseSpeedChanged) {
  Results after = with_other_gpu(healthy(), 9);
  after.inventory.nodes[2].driver = "999";
  const std::vector<Change> changes = between(with_slow_nic(), after).changes;
  ASSERT_GE(changes.size(), 3U);
  EXPECT_EQ(std::tuple(changes[0].kind, changes[0].node, changes[0].gpu),
            std::tuple(ChangeKind::replaced, "node0002", 1));
  EXPECT_EQ(std::tuple(changes[1].what, changes[1].node, changes[1].after), std::tuple("driver", "node0003", "999"));
  EXPECT_EQ(std::tuple(changes[2].part, changes[2].node, changes[2].gpu), std::tuple(PartKind::nic, "node0001", 3));
  EXPECT_NEAR(changes[2].ratio(), 2, 0.1);
  for (const Change& change : std::span(changes).subspan(3)) EXPECT_LT(change.ratio(), 1.2) << change.node;
  EXPECT_TRUE(between(healthy(), healthy()).changes.empty());
}

}  // namespace
}  // namespace fabricvet::history
