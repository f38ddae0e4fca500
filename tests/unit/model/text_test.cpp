#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "model/error.hpp"
#include "model/hostlist.hpp"
#include "model/run.hpp"
#include "model/units.hpp"

namespace fabricvet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string complaint(auto&& action) {
  try {
    action();
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

template <class Enum>
void expect_names_up_to(Enum last) {
  EXPECT_EQ(all_values<Enum>().back(), last) << name_of(last);
  for (const Enum value : all_values<Enum>()) {
    EXPECT_EQ(named<Enum>(name_of(value)), value);
    EXPECT_EQ(parse_name<Enum>(name_of(value), "word"), value);
  }
}

TEST(Names, EveryValueHasItsOwn) {
  std::apply(
      [](auto... last) { (expect_names_up_to(last), ...); },
      std::tuple(fabricvet::Test::collective, Op::unpin, Engine::verbs, Initiator::dst, Route::loopback, Memory::device,
                 Load::background, Scope::world, DataType::float64, RedOp::avg, Status::corrupt));
}

TEST(Names, AreReadAsPeopleTypeThem) {
  for (const char* word : {"AllReduce", "all-reduce", " ALL_REDUCE\r"}) {
    EXPECT_EQ(parse_name<Op>(word, "op"), Op::all_reduce);
  }
  EXPECT_EQ(named<Op>("AllReduce"), std::nullopt);
  EXPECT_THAT(split(" a, ,b ,", ','), ElementsAre("a", "", "b", ""));
}

TEST(Names, AnUnknownOneGetsTheNearestAndTheChoices) {
  EXPECT_EQ(complaint([] { parse_name<Scope>("wrold", "scope"); }),
            "unknown scope 'wrold': did you mean 'world'? Choose from: node, rail, rack, world.");
  EXPECT_THAT(complaint([] { parse_name<Scope>("", "scope"); }), HasSubstr("unknown scope ''. Choose"));
  EXPECT_THAT(complaint([] { parse_name<Engine>("xy", "engine"); }), Not(HasSubstr("did you mean")));
}

TEST(Units, SizesArePowersOf1024) {
  for (const char* text : {"64M", "64m", "64MiB", " 64 MB ", "65536K", "0.0625G", "67108864", "67108864 bytes"}) {
    EXPECT_EQ(parse_size(text), 64 * kMiB) << text;
  }
  EXPECT_EQ(parse_size("1T"), kLargestSize);
  EXPECT_THAT(parse_sizes("1M, 8:40,16"), ElementsAre(8, 16, 32, kMiB));
}

TEST(Units, BadSizesAreRefused) {
  for (const char* text : {"", "M", "0", "-1", "1.5", "2T", "1e400", "nan", "inf", "4X", "4M4", "0x10", "1G:8", "1:2:4",
                           "8:", "1:1T,3:1T,5:1T,7:1T,9:1T,11:1T,13:1T"}) {
    EXPECT_THROW(parse_sizes(text), UsageError) << text;
  }
}

TEST(Units, Times) {
  for (const char* text : {"5400", "5400s", "90 min", "90 Minutes", "1.5h", "1h30m", "1 h 30 m"}) {
    EXPECT_EQ(parse_seconds(text), 5400) << text;
  }
  for (const char* text : {"", "0", "-5s", "5ms", "1h30", "1 2", "31d", "soon", "1h-5m", "10:00"}) {
    EXPECT_THROW(parse_seconds(text), UsageError) << text;
  }
}

TEST(Units, Formats) {
  EXPECT_EQ(format_size(1023), "1023 B");
  EXPECT_EQ(format_size(3 * kGiB / 2), "1.5 GiB");
  for (std::int64_t size = 1; size <= kLargestSize; size *= 2) EXPECT_EQ(parse_size(format_size(size)), size);
  EXPECT_EQ(format_seconds(0.44), "0.4 s");
  EXPECT_EQ(format_seconds(9.96), "10 s");
  EXPECT_EQ(format_seconds(59.6), "1 min 0 s");
  EXPECT_EQ(format_seconds(7500), "2 h 5 min");
  EXPECT_EQ(format_figure(1504.2), "1504");
  EXPECT_EQ(format_figure(48.71), "48.7");
  EXPECT_EQ(format_figure(0.011912), "0.0119");
  EXPECT_EQ(format_figure(kUnknown), "-");
  EXPECT_EQ(counted(1, "node") + ", " + counted(0, "rank"), "1 node, 0 ranks");
}

/// Reads a host list as Slurm does: a range is as wide as its first number.
std::multiset<std::string> expand(std::string_view list) {
  std::multiset<std::string> names;
  while (!list.empty()) {
    std::size_t end = std::min(list.find_first_of("[,"), list.size());
    const std::string_view prefix = list.substr(0, end);
    if (list.substr(end).starts_with('[')) {
      const std::size_t close = list.find(']');
      for (const std::string_view range : split(list.substr(end + 1, close - end - 1), ',')) {
        const auto ends = split(range, '-');
        for (auto n = std::stoll(std::string(ends.front())); n <= std::stoll(std::string(ends.back())); ++n) {
          names.insert(fmt::format("{}{:0{}}", prefix, n, ends.front().size()));
        }
      }
      end = close + 1;
    } else {
      names.emplace(prefix);
    }
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return names;
}

TEST(Hostlist, Examples) {
  EXPECT_EQ(compress_hostlist({}), "");
  EXPECT_EQ(compress_hostlist({"node03", "node03"}), "node03");
  EXPECT_EQ(compress_hostlist({"node19", "node03", "login", "node17", "node18"}), "login,node[03,17-19]");
  EXPECT_EQ(compress_hostlist({"n9", "n10", "n11"}), "n[9-11]");
  EXPECT_TRUE(natural_less("node2", "node10"));
  EXPECT_FALSE(natural_less("node2", "node2"));
}

TEST(Hostlist, ExpandingGivesTheNamesBack) {
  const std::array prefixes{"n", "node", "r1-n", "", "10.0.0.", "x9999999999999999"};
  std::mt19937 random(3);
  for (int trial = 0; trial < 500; ++trial) {
    std::set<std::string> names{"node"};
    for (auto count = random() % 60; count > 0; --count) {
      const char* prefix = prefixes.at(random() % prefixes.size());
      const auto width = 1 + random() % 3;
      names.insert(fmt::format("{}{:0{}}", prefix, random() % 13, width));
    }
    const std::string list = compress_hostlist({names.begin(), names.end()});
    ASSERT_EQ(expand(list), std::multiset<std::string>(names.begin(), names.end())) << list;
  }
}

}  // namespace
}  // namespace fabricvet
