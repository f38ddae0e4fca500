#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "input/file.hpp"
#include "input/yaml.hpp"
#include "model/units.hpp"

namespace fabricvet::input {
namespace {

using testing::HasSubstr;

Value value_of(const std::string& text) { return load("a: " + text, "f.yaml").map(words("a")).at("a"); }

std::string refusal(auto&& action) {
  try {
    static_cast<void>(action());
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

std::string refusal_of_file(const std::string& text) {
  return refusal([&] { return load(text, "f.yaml").map(words("nodes", "node_type")).at("nodes").count(1, 9000); });
}

TEST(Yaml, ReadsAFileHoweverItWasSaved) {
  const std::string clean = "# note\nnode_type: x\nnodes: 12\n";
  std::string little;
  std::string big;
  for (const char c : clean) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  for (const std::string& text : std::vector<std::string>{
           clean, "\xef\xbb\xbf" + clean, "\xff\xfe" + little, "\xfe\xff" + big, little, "---\n" + clean + "---\n",
           "Node-Type: x\r\nNODES: '12'\r\n", "node type: x\rnodes:\u00a012", "# caf\xe9\n\t\nnodes:\t12.0 # x"}) {
    EXPECT_EQ(load(text, "f").map(words("nodes", "node_type")).at("nodes").count(1, 99), 12) << text;
  }
}

TEST(Yaml, MistakesGiveTheLineAndCause) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"\nnodse: 4", "f.yaml, line 2: unknown key 'nodse': did you mean 'nodes'?"},
           {"nodes: 4\nNodes: 5", "line 2: the key 'nodes' is given twice"},
           {"node_type:\n\tnodes: 4", "line 2: YAML does not allow tabs"},
           {"nodes:\n\nnode_type: x", "line 1: nodes has no value"},
           {"node_type: x", "'nodes' is missing"},
           {"nodes: [1", "not valid YAML"},
           {",", "not valid YAML"},
           {"nodes: 1\n---\nnodes: 2", "line 3: a second document"},
           {"nodes:4", "a space after"},
           {"{nodes:4}", "a space after"},
           {"nodes: 1,024", "has a comma"},
           {"{nodes: 1,024}", "'1,024' has a comma"},
           {"nodes: 1.000", "whole number"},
           {"nodes: [4]", "one value"},
           {"nodes: &a [*a]", "alias"},
           {std::string("nodes\0", 6), "not a text file"},
           {std::string(20, '[') + std::string(20, ']'), "nest deeper"},
           {std::string(kLargestFile, '['), "nest deeper"},
           {std::string(kLargestFile + 1, ' '), "limit of 1 MiB"}}) {
    EXPECT_THAT(refusal_of_file(text), HasSubstr(message));
  }
}

TEST(Yaml, AliasesWorkButABombIsRefused) {
  EXPECT_EQ(value_of("[&n 7, *n]").list().at(1).count(0, 9), 7);
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 60; ++i) bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(refusal_of_file(bomb), HasSubstr("aliases expanded"));
}

TEST(Yaml, ReadsValuesAsPeopleWriteThem) {
  for (const char* text : {"1GiB", "1 G", "1024m", "1073741824"}) EXPECT_EQ(value_of(text).size(), kGiB) << text;
  for (const char* text : {"10%", "10 %", "0.1", ".1"}) EXPECT_DOUBLE_EQ(value_of(text).share(), 0.1) << text;
  for (const char* text : {"50", "50 GB/s", "400Gb/s", "400 Gbps", "400 gbit/s", "50000 MB/s"}) {
    EXPECT_DOUBLE_EQ(value_of(text).gbps(), 50) << text;
  }
  for (const char* text : {"1500", "1500 \u00b5s", "1.5ms"}) EXPECT_DOUBLE_EQ(value_of(text).microseconds(), 1500);
  EXPECT_DOUBLE_EQ(value_of("3:2").ratio(1, 9), 1.5);
  EXPECT_EQ(value_of("9007199254740993").count(0, INT64_MAX), 9007199254740993);
  EXPECT_TRUE(value_of("Yes").boolean());
  EXPECT_FALSE(value_of("0").boolean());
}

TEST(Yaml, RefusesNumbersThatMakeNoSense) {
  for (const char* text : {"nan", ".nan", "inf", "-1", "1e30", "1e999", "0,5", "1 000", "many", "5 parsecs"}) {
    const Value value = value_of(text);
    SCOPED_TRACE(text);
    EXPECT_THAT(refusal([&] { return value.count(0, 99); }), HasSubstr("line 1"));
    EXPECT_THAT(refusal([&] { return value.size(); }), HasSubstr("line 1"));
    EXPECT_THAT(refusal([&] { return value.share(); }), HasSubstr("line 1"));
    EXPECT_THAT(refusal([&] { return value.gbps(); }), HasSubstr("line 1"));
    EXPECT_THAT(refusal([&] { return value.microseconds(); }), HasSubstr("line 1"));
  }
  EXPECT_THAT(refusal([] { return value_of("400 gb/s").gbps(); }), HasSubstr("(bits)"));
}

TEST(Yaml, AnyTextIsReadOrRefusedInOneLine) {
  constexpr std::string_view kPieces = "[]{}:,-&*!|>'\"#?% \n\n\ta1\\\xff";
  std::mt19937 random(1);
  for (int i = 0; i < 3000; ++i) {
    std::string text;
    for (auto length = random() % 24; length > 0; --length) text += kPieces[random() % kPieces.size()];
    ASSERT_THAT(refusal_of_file(text), testing::MatchesRegex("f.yaml[^\n]*")) << text;
  }
}

TEST(SmallFile, RefusesWhatIsAbsentEndlessOrAFolder) {
  EXPECT_THAT(refusal([] { return read_small_file("/absent/f.yaml"); }), HasSubstr("cannot read /absent/f.yaml"));
  EXPECT_THAT(refusal([] { return read_small_file("/dev/zero"); }), HasSubstr("limit of 1 MiB"));
  EXPECT_THAT(refusal([] { return read_small_file("/"); }), HasSubstr("directory"));
}

}  // namespace
}  // namespace fabricvet::input
