#include "measure/mapping.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "measure/home.hpp"
#include "ports/transfer.hpp"

namespace fabricvet::measure {

TEST(Mapping, GuestsSeeTheSamePagesAndTheLastRemovesTheName) {
  const Mapping host = Mapping::create_shared(5000, 2);
  const Mapping first = Mapping::open_shared(host.name());
  const Mapping second = Mapping::open_shared(host.name());
  ASSERT_EQ(second.size(), 5000U);
  first.data()[4999] = std::byte{7};
  EXPECT_EQ(host.data()[4999], std::byte{7});
  EXPECT_EQ(second.data()[4999], std::byte{7});
  EXPECT_THROW(Mapping::open_shared(host.name()), std::system_error);
}

TEST(Mapping, NoNameIsLeftIfGuestsNeverCome) {
  const std::string name = Mapping::create_shared(1, 1).name();
  EXPECT_THROW(Mapping::open_shared(name), std::system_error);
  const Mapping alone = Mapping::create_shared(1, 0);
  EXPECT_THROW(Mapping::open_shared(alone.name()), std::system_error);
}

TEST(Mapping, AKilledProcessCouldLeaveNoFile) {
  const Mapping waiting = Mapping::create_shared(5000, 1);
  for (const auto& entry : std::filesystem::directory_iterator("/dev/shm"))
    EXPECT_FALSE(entry.path().filename().string().starts_with("fabricvet-" + std::to_string(getpid()))) << entry;
  EXPECT_EQ(Mapping::open_shared(waiting.name()).size(), 5000U);
}

TEST(Mapping, AnEmptyArenaHasAnAddressAndAnImpossibleOneIsAnError) {
  EXPECT_NE(Mapping::anonymous(0).data(), nullptr);
  EXPECT_THROW(Mapping::anonymous(1ULL << 62U), std::system_error);
}

TEST(Home, BindsItsPagesAndNoticesSomeThatMoved) {
  struct Moving : Affinity {
    bool bind_area(void* /*area*/, std::size_t /*bytes*/, int numa) override { return (bound_to = numa) >= 0; }
    int node_of_area(const void* area, std::size_t /*bytes*/) override { return area < moved_from ? bound_to : 9; }
    int bound_to = -1;
    const void* moved_from = nullptr;
  } affinity;
  const Home home(affinity, 1);
  const Mapping pages = home.hold(Mapping::anonymous(1 << 20));
  EXPECT_EQ(affinity.bound_to, 1);
  affinity.moved_from = pages.data() + pages.size();
  EXPECT_NO_THROW(home.require(pages.data(), pages.size()));
  affinity.moved_from = pages.data() + pages.size() / 8 * 7;
  EXPECT_THROW(home.require(pages.data(), pages.size()), Unsupported);
  EXPECT_NO_THROW(Home().require(pages.data(), pages.size()));
}

}  // namespace fabricvet::measure
