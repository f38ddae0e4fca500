#include <gmock/gmock.h>

#include <random>

#include "pairs.hpp"

namespace fabricvet::import {
namespace {

using testing::ElementsAre;

TEST(PairEnds, ComeFromTheFilesName) {
  const auto ends_in = [](const std::string& name) { return transfers_of(imported({{name, write_bw(1, 2)}})).at(0); };
  EXPECT_EQ(ends_in("logs/ib_write_bw_n01-n02.log"), "n01/mlx5_0>n02/lid-0x2 10");
  EXPECT_EQ(ends_in("run3_gpu-a-01_gpu-a-12_8M.txt"), "gpu-a-01/mlx5_0>gpu-a-12/lid-0x2 10");
  EXPECT_EQ(ends_in("n01_mlx5_0-n02_mlx5_7.log"), "n01/mlx5_0>n02/mlx5_7 10");
  EXPECT_EQ(ends_in("10.0.0.1_10.0.0.2.out"), "10.0.0.1/mlx5_0>10.0.0.2/lid-0x2 10");
  EXPECT_EQ(ends_in("n01_n02/client.log"), "n01/mlx5_0>n02/lid-0x2 10");
  EXPECT_EQ(ends_in("n01_mlx5_0.log"), "n01/mlx5_0>lid-0x2/lid-0x2 10");
  EXPECT_EQ(ends_in("yesterday.log"), "lid-0x1/mlx5_0>lid-0x2/lid-0x2 10");
  EXPECT_THAT(transfers_of(imported({{"ash-elm.log", write_bw(1, 2)}, {"elm-oak.log", write_bw(2, 3)}})),
              ElementsAre("ash/mlx5_0>elm/mlx5_0 10", "elm/mlx5_0>oak/lid-0x3 10"));
}

TEST(PairEnds, TheLogComesBeforeTheName) {
  EXPECT_THAT(transfers_of(imported({{"n1-n2.log", "[me@n7 ~]$ ib_write_bw -d mlx5_0 n8\n" + write_bw(1, 2)}})),
              ElementsAre("n7/mlx5_0>n8/lid-0x2 10"));
  EXPECT_THAT(transfers_of(imported({{"n1-n2.log", "me@login1:~$ ssh n2 ib_write_bw\n" + write_bw(1, 2)}})),
              ElementsAre("n2/mlx5_0>n1/lid-0x2 10"));
}

TEST(PairEnds, AddressesSettleWhichNameIsWhichEnd) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 20; ++trial) {
    Folder folder;
    std::vector<std::string> wanted;
    const int nodes = 3 + trial % 4;
    for (int client = 1; client <= nodes; ++client) {
      for (int server = 1; server <= nodes; ++server) {
        if (client == server) continue;
        const bool swap = random() % 2 == 0;
        const bool by_server = random() % 3 == 0;
        folder[fmt::format("{}{}/n{}_n{}.log", client, server, swap ? server : client, swap ? client : server)] =
            by_server ? write_bw(server, client, true) : write_bw(client, server);
        wanted.push_back(fmt::format("n{}>n{}", client, server));
      }
    }
    const auto run = imported(folder);
    std::vector<std::string> found;
    for (const Measurement& row : run.measurements)
      found.push_back(fmt::format("n{}>n{}", row.task.src + 1, row.task.dst + 1));
    EXPECT_EQ(found, wanted) << trial;
    EXPECT_EQ(std::ssize(run.inventory.nics), nodes);
  }
}

TEST(PairEnds, AServerThatIsDialledByAnotherNameIsOneNode) {
  EXPECT_THAT(transfers_of(imported({{"a.log", "me@n1:~$ ib_write_bw 10.1.0.2\n" + write_bw(1, 2)},
                                     {"b.log", "me@n2:~$ ib_write_bw n1-ib\n" + write_bw(2, 1)},
                                     {"n2-n3.log", "me@n2:~$ ib_write_bw 10.1.0.3\n" + write_bw(2, 3)}})),
              ElementsAre("n1/mlx5_0>n2/mlx5_0 10", "n2/mlx5_0>n1/mlx5_0 10", "n2/mlx5_0>n3/lid-0x3 10"));
}

TEST(PairEnds, TheSameLidInTwoSubnetsNamesNobody) {
  EXPECT_THAT(
      transfers_of(imported({{"n1-n2.log", write_bw(1, 2)}, {"n3-n4.log", write_bw(1, 2, false, 80, "mlx5_1")}})),
      ElementsAre("n1/mlx5_0>n2/lid-0x2 10", "n3/mlx5_1>n4/lid-0x2 10"));
}

}  // namespace
}  // namespace fabricvet::import
