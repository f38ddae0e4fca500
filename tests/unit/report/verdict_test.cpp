#include "report/verdict.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <sstream>

namespace fabricvet::report {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

struct Judged {
  Run run;
  Verdict verdict{.decision = Decision::pass, .coverage = {.measured = 9}};

  Finding& fail(const std::string& node) {
    run.inventory.ranks.push_back({.node = static_cast<int>(run.inventory.nodes.size())});
    run.inventory.nodes.push_back({.name = node});
    verdict.decision = Decision::fail;
    verdict.exclude.push_back(node);
    return verdict.findings.emplace_back(Finding{.severity = Severity::fail,
                                                 .code = "slow-nic",
                                                 .part = PartKind::nic,
                                                 .nodes = {node},
                                                 .gpus = {5},
                                                 .basis = Basis::peers,
                                                 .measured = 24.1,
                                                 .expected = 48.9,
                                                 .unit = "GB/s",
                                                 .summary = node + " is slow.",
                                                 .evidence = {"6 of 6 pairs"},
                                                 .action = "Reseat it."});
  }

  [[nodiscard]] std::string text(Detail detail = Detail::one_screen) const {
    std::ostringstream out;
    write_verdict(run, verdict, detail, out);
    return out.str();
  }

  [[nodiscard]] std::string as(void (*writer)(const Run&, const Verdict&, std::ostream&)) const {
    std::ostringstream out;
    writer(run, verdict, out);
    return out.str();
  }
};

TEST(VerdictText, TheFirstLineSaysWhatTheVerdictIsWorth) {
  Judged sample;
  sample.run.source = Source::cpu;
  sample.run.provenance["backend_note"] = "no GPU found";
  sample.verdict.coverage.unjudged = 4;
  EXPECT_THAT(sample.text(),
              StartsWith("PASS: 0 ranks on 0 nodes, cpu backend (no GPU found); 4 of 9 speeds unjudged\n"));
  EXPECT_THAT(sample.text(), Not(HasSubstr("sbatch")));
  sample.run.share_gpu = true;
  EXPECT_THAT(sample.text(), StartsWith("PASS (functional check"));
  sample.run.source = Source::simulated;
  sample.verdict = {.decision = Decision::incomplete, .gaps = {"3 were not run"}};
  EXPECT_THAT(sample.text(), StartsWith("INCOMPLETE (SIMULATED)"));
  EXPECT_THAT(sample.text(), HasSubstr("3 were not run"));
}

TEST(VerdictText, SaysWhatItWouldHaveFailed) {
  Judged sample;
  sample.run.source = Source::cuda;
  sample.verdict.resolution.at(2).loss = 0.12;
  EXPECT_THAT(sample.text(), HasSubstr("This run would have failed a NIC 12% slow"));
}

TEST(VerdictText, DoesNotCountAGpuThatIsNotThere) {
  Judged sample;
  sample.run.source = Source::cuda;
  sample.run.inventory.nodes = {{.name = "a"}};
  sample.run.inventory.ranks = {{.uuid = "GPU-a"}, {.uuid = "GPU-b", .fault = "ECC"}, {.fault = "it is missing"}};
  EXPECT_THAT(sample.text(), HasSubstr("2 GPUs on 1 node"));
}

TEST(VerdictText, CountsTheGpusThatHadNoRank) {
  Judged sample;
  sample.run.source = Source::cuda;
  sample.run.inventory.nodes = {{.name = "a"}, {.name = "b"}};
  sample.run.inventory.ranks = {{.node = 0}, {.node = 1}, {.node = 1}};
  EXPECT_THAT(sample.text(), Not(HasSubstr("no rank")));
  sample.run.inventory.nodes[0].pci_gpus = 8;
  sample.run.inventory.nodes[1].pci_gpus = 1;
  EXPECT_THAT(sample.text(), HasSubstr("7 more GPUs had no rank"));
  sample.run.source = Source::cpu;
  EXPECT_THAT(sample.text(), Not(HasSubstr("no rank")));
}

TEST(VerdictText, HasEvidenceActionAndCommandsToPaste) {
  Judged sample;
  sample.fail("node03");
  sample.fail("node17");
  for (const char* part : {"FAIL [slow-nic] node03 is slow.", "Measured 24.1 GB/s, expected 48.9 GB/s (basis: peers)",
                           "- 6 of 6 pairs", "Next: Reseat it.", "sbatch --exclude='node[03,17]'\n",
                           "scontrol update NodeName=node17 State=DRAIN Reason='fabricvet: slow-nic GPU 5'\n"}) {
    EXPECT_THAT(sample.text(), HasSubstr(part));
  }
  EXPECT_THAT(sample.as(write_reminder), testing::ContainsRegex("^FAIL: 2 failures.*--exclude="));
  sample.fail("it's $(x)\x1b");
  EXPECT_THAT(sample.text(), HasSubstr("NodeName='it'\\''s $(x) ' "));
}

TEST(VerdictText, ManyFindingsFitAScreenAndExcludeEveryNode) {
  Judged sample;
  for (int i = 100; i < 200; ++i) sample.fail(fmt::format("n{}", i));
  const std::string text = sample.text();
  EXPECT_LE(std::count(text.begin(), text.end(), '\n'), 45);
  EXPECT_THAT(text, HasSubstr("Not shown: 80 failures"));
  EXPECT_THAT(text, HasSubstr("'n[100-199]'"));
  EXPECT_THAT(sample.text(Detail::all), testing::ContainsRegex("n199 is slow.*NodeName=n199"));
}

TEST(VerdictText, AFailureKeepsItsActionInALongList) {
  Judged sample;
  for (int i = 100; i < 200; ++i) sample.fail(fmt::format("n{}", i));
  sample.verdict.findings[10].action = "Swap it.";
  sample.verdict.findings[99].action = "Reboot it.";
  const std::string text = sample.text();
  EXPECT_THAT(text, HasSubstr("n119 is slow.\n     Next: Reseat it.\n"));
  EXPECT_THAT(text, HasSubstr("n110 is slow.\n     Next: Swap it.\n"));
  EXPECT_THAT(text, HasSubstr("n199 is slow.\n     Next: Reboot it.\n"));
  EXPECT_THAT(text, HasSubstr("Not shown: 79 failures"));
}

TEST(VerdictJson, FollowsTheSchema) {
  Judged sample;
  sample.fail("n\xff").expected = kUnknown;
  EXPECT_EQ(nlohmann::json::parse(sample.as(write_json)), nlohmann::json::parse(R"({
    "schema": 1, "verdict": "fail", "source": "cuda", "exclude": "n\ufffd", "gaps": [], "not_covered": [],
    "findings": [{"severity": "fail", "code": "slow-nic", "part": "nic", "nodes": ["n\ufffd"], "gpus": [5],
                  "switch": null, "basis": "peers", "measured": 24.1, "expected": null, "unit": "GB/s",
                  "summary": "n\ufffd is slow.", "evidence": ["6 of 6 pairs"], "action": "Reseat it.",
                  "nics": [], "rail": null, "alternatives": [], "waiver": null}],
    "narrowed": false, "only": [], "requirements": [], "waivers": [],
    "resolution": {"pcie": null, "nvlink": null, "nic": null, "switch": null}, "uplinks": [], "bisection": null,
    "coverage": {"measured": 9, "skipped": 0, "not_run": 0, "unjudged": 0}})"));
}

TEST(VerdictJunit, NamesStayText) {
  Judged sample;
  sample.fail("<a&\"\x01\xff\xef\xbf\xbf");
  EXPECT_THAT(sample.as(write_junit),
              HasSubstr("name=\"&lt;a&amp;&quot; \ufffd\ufffd\">\n      <failure type=\"slow-nic\""));
}

TEST(VerdictJunit, APairOfNodesFailsTheClusterAndAGapIsAnError) {
  Judged sample;
  sample.fail("a").severity = Severity::warn;
  Finding& pair = sample.fail("b");
  pair.part = PartKind::pair;
  pair.nodes = {"a", "b"};
  sample.verdict.exclude.clear();
  EXPECT_THAT(sample.as(write_junit), HasSubstr(R"(tests="3" failures="1" errors="0")"));
  EXPECT_THAT(sample.as(write_junit), HasSubstr("name=\"cluster\">\n      <failure"));
  EXPECT_THAT(sample.as(write_junit), HasSubstr("name=\"a\">\n      <system-out>warn"));
  sample.verdict = {.decision = Decision::incomplete, .gaps = {"cut short"}};
  EXPECT_THAT(sample.as(write_junit), testing::ContainsRegex("failures=\"0\" errors=\"1\".*<error .*cut short"));
}

}  // namespace
}  // namespace fabricvet::report
