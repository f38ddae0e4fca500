#include "measure/mapping.hpp"

#include <gtest/gtest.h>

#include <system_error>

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

TEST(Mapping, AnEmptyArenaHasAnAddressAndAnImpossibleOneIsAnError) {
  EXPECT_NE(Mapping::anonymous(0).data(), nullptr);
  EXPECT_THROW(Mapping::anonymous(1ULL << 62U), std::system_error);
}

}  // namespace fabricvet::measure
