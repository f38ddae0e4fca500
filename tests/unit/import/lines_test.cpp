#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "input/file.hpp"
#include "model/error.hpp"
#include "unit/import/reading.hpp"

namespace fabricvet::import {
namespace {

constexpr std::array kSampleLogs{"nccl_tests.txt",       "nvbandwidth.txt", "p2p_sample.txt",
                                 "bandwidth_sample.txt", "nccl_tests.json", "nvbandwidth.json",
                                 "perftest.txt",         "perftest.json",   "osu.txt"};

std::string sample_log(const std::string& name) { return input::read_small_file(FABRICVET_TEST_DATA "/logs/" + name); }

/// Each figure, and each event that is a fault, as text.
std::vector<std::string> digest_of(std::string_view log, bool with_faults = true) {
  std::vector<std::string> digest;
  for (const Transcript& run : transcripts_of(log)) {
    for (const Figure& f : run.figures) {
      digest.push_back(fmt::format("{} {} {}>{} {} {} {}", describe(f.what), f.what.bytes, f.src, f.dst, f.gbps,
                                   f.busbw_gbps, f.time_us));
    }
    for (const LogEvent& event : run.events) {
      if (with_faults && event.kind != EventKind::remark) digest.push_back(event.text);
    }
  }
  return digest;
}

std::string with_each_line(std::string_view log, const std::function<std::string(const std::string&)>& change) {
  std::string changed;
  std::istringstream in{std::string(log)};
  for (std::string line; std::getline(in, line);) changed += change(line);
  return changed;
}

std::string as_utf16(std::string_view ascii, bool little) {
  std::string wide;
  for (const char c : ascii) wide += little ? std::string{c, '\0'} : std::string{'\0', c};
  return wide;
}

std::string refusal_of_log(const std::string& log, const Limits& limits = {}) {
  std::istringstream in(log);
  try {
    Reader({}, limits).read(in, "a.log");
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Lines, MessedUpCopiesReadLikeTheCleanLog) {
  std::mt19937 random(7);
  const auto any = [&](std::vector<std::string> choices) { return choices[random() % choices.size()]; };
  for (int trial = 0; trial < 300; ++trial) {
    const std::string clean = sample_log(kSampleLogs.at(trial % kSampleLogs.size()));
    const std::string prefix = any({"", "> ", "&gt; &gt; "}) +
                               any({"", "2026-01-02T03:04:05.6789012Z ", "[12:00:01] ",
                                    "Jan  2 03:04:05 login sh[77]: ", "2026-01-02 03:04:05,678 "}) +
                               any({"", "node01: ", "job-1  | ", "[pod/job-1/main] "}) +
                               any({"", "[1,0]<stdout>:", "[0] ", " 0: ", "[rank0]:"}) + any({"", "\x1b[1;32m"});
    const std::string suffix =
        any({"", "\x1b[0m", "<br>", "  ", std::string(2, '\0')}) + any({"\n", "\r\n", "\r", "\r\r\n"});
    const std::string space = any({" ", "\t", "&nbsp;"});
    std::string messy = "Here is the log {\n```text\n" +
                        with_each_line(clean,
                                       [&](const std::string& line) {
                                         std::string spaced;
                                         for (const char c : trim(line)) spaced += c == ' ' ? space : std::string(1, c);
                                         return prefix + spaced + suffix;
                                       }) +
                        "```\nIs that slow?\n";
    SCOPED_TRACE(messy);
    if (trial % 5 == 0) messy = any({"", "\xff\xfe"}) + as_utf16(messy, true);
    if (trial % 5 == 1) messy = any({"", "\xfe\xff"}) + as_utf16(messy, false);
    ASSERT_EQ(digest_of(messy), digest_of(clean));
  }
}

TEST(Lines, NoStartOfALogYieldsAWrongFigure) {
  for (const char* name : kSampleLogs) {
    const std::string log = sample_log(name);
    const std::vector<std::string> whole = digest_of(log, false);
    ASSERT_FALSE(whole.empty()) << name;
    for (std::size_t length = 1; length < log.size(); ++length) {
      const std::string start = log.substr(0, length);
      if (refusal_of_log(start) != "accepted") continue;
      for (const std::string& figure : digest_of(start, false)) ASSERT_THAT(whole, testing::Contains(figure)) << start;
    }
  }
}

TEST(Lines, RowsAreRejoinedAroundDebugText) {
  const std::string clean = sample_log("nccl_tests.txt");
  for (const std::string debug :
       {"node01:41:52 [0] NCCL INFO Connected\n", "7f3a:41:52 [0] NCCL INFO a\nnode01:42:53 [1] NCCL INFO b\n",
        "[1,1]<stdout>:[2026-01-02 03:04:05] node01:41:52 [0] NCCL INFO c\n[1,0]<stdout>:",
        "\nnode01:41:52 [0] net.cc:9 NCCL WARN Retrying\n", "NCCL version 2.28.0+cuda13.0\n",
        "[1,0]<stdout>:", "[0] "}) {
    const std::string messy = with_each_line(clean, [&](std::string line) {
      if (!line.starts_with('#')) line.insert(line.find("   0 ") + 4, debug).insert(line.find("-1") + 2, debug);
      return line + "\n";
    });
    EXPECT_EQ(digest_of("7f3a:41:52 [0] NCCL INFO Bootstrap\n" + messy), digest_of(clean)) << messy;
  }
}

TEST(Lines, MarkdownTablesAndOtherEncodingsAreRead) {
  const std::string title = "Unidirectional P2P=Disabled Bandwidth Matrix (GB/s)\n";
  const auto clean = digest_of(title + "D\\D 0 1\n0 900.00 11.50\n1 12.50 910.00\n");
  EXPECT_EQ(
      digest_of(title + "| D\\D | 0 | 1 |\n|---|--:|--:|\n| 0 | 900.00 | **11.50** |\n| 1 | `12.50` | 910.00 |\n"),
      clean);
  EXPECT_EQ(digest_of("\ufeff" + title +
                      "D\\D\u00a00 1\n0\xa0"
                      "900.00 11.50\n1 12.50 910.00\n"),
            clean);
  EXPECT_EQ(digest_of(std::string(200'000, 'x') + "\n" + title + "D\\D 0 1\n0 900.00 11.50\n1 12.50 910.00\n"), clean);
}

TEST(Lines, InterleavedHostsComeApart) {
  const std::string clean = sample_log("p2p_sample.txt");
  const auto runs = transcripts_of(
      with_each_line(clean, [](const std::string& line) { return fmt::format("alpha: {0}\nn2: {0}\n", line); }));
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(runs[0].host, "alpha");
  EXPECT_EQ(runs[1].host, "n2");
  for (const Transcript& run : runs) EXPECT_EQ(run.figures.size(), transcripts_of(clean)[0].figures.size());
}

std::vector<std::string> hosts_that_died(const std::string& log) {
  std::vector<std::string> hosts;
  for (const Transcript& run : transcripts_of(log)) {
    for (const LogEvent& event : run.events) {
      if (event.kind == EventKind::died) hosts.push_back(run.host);
    }
  }
  return hosts;
}

TEST(Lines, AHostThatPrintedOnlyAnErrorDied) {
  using testing::ElementsAre;
  const std::string good =
      with_each_line(sample_log("p2p_sample.txt"), [](const std::string& line) { return "n1: " + line + "\n"; });
  EXPECT_THAT(hosts_that_died("n2: the driver is too old\n" + good), ElementsAre("n2"));
  EXPECT_THAT(hosts_that_died(good + "spare-7: bash: probe: command not found\n"), ElementsAre("spare-7"));
  EXPECT_THAT(hosts_that_died(good + "pdsh@head: beta: ssh exited with exit code 255\n"), ElementsAre("beta"));
  EXPECT_THAT(hosts_that_died(good + "clush: n[4-5] (2): command timeout\n"), ElementsAre("n[4-5]"));
  EXPECT_THAT(hosts_that_died(good + "clush: n1: exited with exit code 137\n"), ElementsAre("n1"));
  EXPECT_THAT(hosts_that_died(with_each_line("n-1.example\n" + sample_log("p2p_sample.txt"),
                                             [](const std::string& line) { return "n01: " + line + "\n"; })),
              ElementsAre());
  const auto banner = [](const char* name) { return fmt::format("{0}\n{1}\n{0}\n", std::string(15, '-'), name); };
  EXPECT_THAT(hosts_that_died(banner("n[2-3] (2)") + "no GPU\n" + banner("n1") + sample_log("p2p_sample.txt")),
              ElementsAre("n[2-3]"));
  EXPECT_THAT(hosts_that_died("bash: sl: command not found\nmlx5_0: up\nrun2.sh: Permission denied\n" + good),
              ElementsAre());
}

TEST(Lines, QuotationMarksAndCitedFootersAddNothing) {
  for (const char* name : kSampleLogs) {
    const std::string clean = sample_log(name);
    EXPECT_EQ(digest_of(fmt::format("\"{}\"\n", trim(clean))), digest_of(clean)) << name;
  }
  const std::string job = sample_log("nccl_tests.txt");
  EXPECT_EQ(transcripts_of(job + "* `# Out of bounds values : 0 OK` is good\n").size(), transcripts_of(job).size());
  EXPECT_EQ(transcripts_of(job + "# Out of bounds values : 2 FAILED\n").back().events.at(0).kind,
            EventKind::wrong_data);
}

TEST(Lines, ACutRowDoesNotHideTheCollective) {
  const auto runs = transcripts_of(
      "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
      "4000000 250000 float none -1 100.0 40.00 30.00 0 100.0 40.00 30.00 N/A\n"
      "8000000 500000 float none -1 160.0 50.00 37.50 0 16");
  ASSERT_EQ(runs.at(0).figures.size(), 3U);
  EXPECT_EQ(runs[0].figures[0].what.op, Op::alltoall);
}

TEST(Lines, AHostAboveABannerIsToldFromProse) {
  const auto host_after = [](const std::string& above) {
    return transcripts_of(above + "\n" + sample_log("p2p_sample.txt"))[0].host;
  };
  EXPECT_EQ(host_after("gpu-07.example"), "gpu-07.example");
  EXPECT_EQ(host_after("node01\n"), "node01");
  EXPECT_EQ(host_after("---------------\nalpha\n---------------"), "alpha");
  for (const char* prose : {"Output", "# node01", "**node01**", "A100-SXM4", "p2pBandwidthLatencyTest", "run1.txt"}) {
    EXPECT_EQ(host_after(prose), "") << prose;
  }
}

TEST(Lines, ToolsAndFormatsMayFollowEachOther) {
  std::string all;
  std::vector<std::string> expected;
  for (const char* name : kSampleLogs) {
    all += "$ next\n" + sample_log(name);
    for (const std::string& figure : digest_of(sample_log(name))) expected.push_back(figure);
  }
  EXPECT_EQ(digest_of(all), expected);
  EXPECT_EQ(
      transcripts_of(sample_log("nvbandwidth.json").substr(0, 300) + "\n" + sample_log("p2p_sample.txt")).back().tool,
      Tool::p2p_sample);
}

TEST(Lines, WhatIsNoLogOrPastALimitIsRefused) {
  using testing::HasSubstr;
  EXPECT_THAT(refusal_of_log(""), HasSubstr("'a.log': it is empty"));
  EXPECT_THAT(refusal_of_log("\x1f\x8b\x08"), HasSubstr("gzip"));
  EXPECT_THAT(refusal_of_log("\1\2\3\4\5\6"), HasSubstr("not a text file"));
  EXPECT_THAT(refusal_of_log("Hello\n{\"a\": 1}\n"), HasSubstr("no output of nccl-tests"));
  const std::string log = sample_log("nccl_tests.txt");
  EXPECT_EQ(refusal_of_log(log, {.bytes = std::ssize(log), .figures = 8, .runs = 1}), "accepted");
  EXPECT_THAT(refusal_of_log(log, {.bytes = 100}), HasSubstr("limit of 100 B"));
  EXPECT_THAT(refusal_of_log(log, {.figures = 7}), HasSubstr("limit of 7 figures"));
  EXPECT_THAT(refusal_of_log(log + log, {.runs = 1}), HasSubstr("limit of 1 runs"));
}

}  // namespace
}  // namespace fabricvet::import
