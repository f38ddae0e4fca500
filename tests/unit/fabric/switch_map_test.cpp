#include <gmock/gmock.h>

#include "fabric/join.hpp"
#include "input/file.hpp"
#include "model/error.hpp"

namespace fabricvet::fabric {
namespace {

/// The leaves of n1 and its two NICs, then those of n2, which has none.
std::string leaves_after(const std::string& text) {
  Inventory job{.nodes = {{.name = "n1", .leaf = "slurm"}, {.name = "n2.example.org"}},
                .nics = {{.name = "mlx5_0"}, {.name = "mlx5_1"}}};
  join(parse_description(input::plain_text(text, "map.csv"), "map.csv"), job);
  return job.nodes[0].leaf + "|" + job.nics[0].leaf + "|" + job.nics[1].leaf + "|" + job.nodes[1].leaf;
}

TEST(SwitchMap, ANodeHasALeafWhereItsNicsAgree) {
  EXPECT_EQ(leaves_after("n1 mlx5_0 a\nn1 mlx5_1 b\nn9 c\n"), "slurm|a|b|");
  EXPECT_EQ(leaves_after("n1 mlx5_0:1 a\nn1 mlx5_9 b\nn2 c"), "a|a||c");
  EXPECT_EQ(leaves_after("n1 mlx5_1 b\nn1 * a"), "slurm|a|b|");
  EXPECT_EQ(leaves_after("n1 a\nn1 a"), "a|a|a|");
}

TEST(SwitchMap, ReadsFilesAsTheyAreSaved) {
  for (const char* text : {"\xEF\xBB\xBFn1,*,a\r\n", "node,nic,switch\r\n\r\n\"n1\",,\"a\"\r\n,,\r\n", "n1;*;a;\r",
                           "Node name\tNIC\tLeaf switch\n# rack 1\n  n1\t*\ta  # new\n"}) {
    EXPECT_EQ(leaves_after(text), "a|a|a|") << text;
  }
}

TEST(SwitchMap, ABadLineIsNamed) {
  for (const std::string line : {"n1", "n1 mlx5_0 a 1 b", "n1,,a,1", "n1 \"a", "n1,mlx5_0,", ",mlx5_0,a", "n2 other"}) {
    EXPECT_THAT([&] { leaves_after("n2 c\n\n" + line); },
                testing::ThrowsMessage<UsageError>(testing::HasSubstr("map.csv, line 3")))
        << line;
  }
  EXPECT_THROW(leaves_after(std::string("n\0", 2)), UsageError);
}

}  // namespace
}  // namespace fabricvet::fabric
