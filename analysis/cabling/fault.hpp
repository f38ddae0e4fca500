#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "model/cable.hpp"
#include "model/verdict.hpp"

namespace fabricvet::cabling {

/// In the order in which findings of one severity are told.
enum class Code : std::uint8_t {
  plan_conflict,
  missing_cable,
  miswired,
  link_rate,
  link_inactive,
  missing_uplinks,
  missing_port,
  off_rail,
  loop,
  extra_cable,
  unconfirmed_cable
};

/// One cable for a technician to see to. An end that does not apply, or is not known, is empty.
struct Work {
  CableEnd at;      ///< Where to go: the host or the lower switch.
  CableEnd found;   ///< Where its cable leads.
  CableEnd wanted;  ///< Where it should.
};

/// One thing that is wrong with one cable, node or switch.
struct Fault {
  Code code = Code::link_rate;
  Severity severity = Severity::fail;
  Basis basis = Basis::peers;
  std::string subject;  ///< The node, switch or port.
  std::string text;     ///< What follows the subject and a colon.
  std::vector<Work> work;
  double measured = kUnknown;
  double expected = kUnknown;
};

using Faults = std::vector<Fault>;

/// By severity, code and subject.
void sort_faults(Faults& faults);

/// One finding for each code and severity, whose evidence lists the faults. They must be sorted.
Finding finding_of(std::span<const Fault> alike);
std::vector<std::span<const Fault>> group_faults(const Faults& sorted);

/// What to do about it, in a sentence.
std::string_view action_for(Code code);

}  // namespace fabricvet::cabling

namespace fabricvet {
template <>
inline constexpr auto kNames<cabling::Code> = words("plan-conflict", "missing-cable", "miswired", "link-rate",
                                                    "link-inactive", "missing-uplinks", "missing-port", "off-rail",
                                                    "loop", "extra-cable", "unconfirmed-cable");
}  // namespace fabricvet
