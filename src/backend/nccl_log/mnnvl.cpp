#include "nccl_log/mnnvl.hpp"

#include <array>
#include <cstdlib>
#include <string>

#include "nccl_log/settings.hpp"

namespace fabricvet::nccl_log {
namespace {

constexpr const char* kMnnvlVariable = "NCCL_MNNVL_ENABLE";

/// The environment holds this very text, so that its digit can change without a setenv, which would race with the
/// getenv of NCCL's and MPI's threads.
auto& mnnvl_entry() {
  static auto entry = std::to_array("NCCL_MNNVL_ENABLE=0");
  return entry;
}

void set_mnnvl_digit(char digit) { *(mnnvl_entry().end() - 2) = digit; }

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe): the caller has one thread.
MnnvlSwitch::MnnvlSwitch(int version) {
  const std::string users = users_setting(kMnnvlVariable);
  const auto value = users.empty() ? 2 : std::strtoll(users.c_str(), nullptr, 0);  // As NCCL reads it.
  when_on_ = value == 1 ? '1' : '2';
  possible_ = value == 0 ? Mnnvl::off : version >= kNoCacheSince ? Mnnvl::switched : Mnnvl::on;
  if (possible_ == Mnnvl::switched) {
    const std::string uncached = users_setting("NCCL_NO_CACHE");
    setenv("NCCL_NO_CACHE", (uncached + (uncached.empty() ? "" : ",") + kMnnvlVariable).c_str(), 1);
  }
  set_mnnvl_digit('0');
  putenv(mnnvl_entry().data());
}
// NOLINTEND(concurrency-mt-unsafe)

void MnnvlSwitch::prepare(bool tests_nics) const {
  set_mnnvl_digit(use_ == Mnnvl::on || (use_ == Mnnvl::switched && !tests_nics) ? when_on_ : '0');
}

}  // namespace fabricvet::nccl_log
