#include "sim/cluster.hpp"

#include <gmock/gmock.h>

#include "input/file.hpp"
#include "model/error.hpp"

namespace fabricvet::sim {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string refusal_of(const std::string& text) {
  try {
    parse_cluster(text, "c.yaml");
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(ClusterFile, NeedsOnlyTypeAndCount) {
  const Cluster cluster = parse_cluster("Node-Type: HGX_A100\nnodes: 40\n", "c.yaml");
  EXPECT_EQ(cluster.node_type, NodeType::hgx_a100);
  EXPECT_EQ(cluster.leaves(), 3);
  EXPECT_THAT(refusal_of("nodes: 4"), HasSubstr("node_type"));
  EXPECT_THAT(refusal_of("node_type: hgx-h100"), HasSubstr("nodes"));
}

TEST(ClusterFile, ReadsTheExamples) {
  const auto example = [](const std::string& name) {
    return parse_cluster(input::read_small_file(FABRICVET_JOBS "/" + name), name);
  };
  EXPECT_TRUE(example("cluster-healthy.yaml").faults.empty());
  const std::vector<Fault> faults = example("cluster-faulty.yaml").faults;
  ASSERT_EQ(faults.size(), 4U);
  EXPECT_THAT(faults[0],
              testing::FieldsAre(Site::nic, 6, 3, kAll, kAll, std::nullopt, 0.5, Effect::none, false, std::nullopt, 1));
  EXPECT_TRUE(faults[1].visible);
  EXPECT_EQ(faults[2].effect, Effect::corrupt);
  EXPECT_EQ(faults[3].leaf, 1);
}

TEST(ClusterFile, RefusesAbsurdValues) {
  for (const std::string line :
       {"nodes: 0", "nodes: 4097", "noise: .nan", "noise: -1", "spread: 5", "nodes_per_leaf: 0", "spines: 0",
        "oversubscription: 0.5", "wiring: mesh", "routing: static"}) {
    const std::string rest = line.starts_with("nodes:") ? "" : "\nnodes: 4";
    EXPECT_THAT(refusal_of("node_type: hgx-h100\n" + line + rest), HasSubstr("c.yaml, line 2")) << line;
  }
}

TEST(ClusterFile, RefusesFaultsThatCannotBe) {
  for (const auto& [fault, cause] : std::vector<std::pair<std::string, std::string>>{
           {"part: nvlink, node: all, factor: 0.5", "has no nvlink"},
           {"part: uplink, leaf: leaf01, factor: 0.5", "one leaf"},
           {"part: nic, node: node0005, factor: 0.5", "node0001 to node0004"},
           {"part: nic, node: all, gpu: 8, factor: 0.5", "0 to 7"},
           {"part: nic, node: all, factor: 0", "at least"},
           {"part: nic, node: all, factor: 1.5", "factor"},
           {"part: nvswitch, node: all, factor: 0.5", "has no nvswitch"},
           {"part: nic, node: all, factor: 0.5, share: 0", "more than 0"},
           {"part: nic, node: all, factor: 0.5, direction: up", "out"},
           {"part: memory, node: all, factor: 0.5, visible: true", "cannot be visible"},
           {"part: nic, node: all", "needs a factor"},
           {"part: nic, leaf: leaf01, factor: 0.5", "a nic has no leaf"}}) {
    EXPECT_THAT(refusal_of("node_type: pcie-dual-socket\nnodes: 4\nfaults:\n  - {" + fault + "}"),
                AllOf(HasSubstr("line 4"), HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace fabricvet::sim
