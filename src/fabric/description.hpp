#pragma once

// A file that describes a fabric, in any of the formats of docs/cabling.md.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "model/cable.hpp"

namespace fabricvet::fabric {

inline constexpr std::size_t kLargestDescription = std::size_t{64} << 20U;
inline constexpr std::size_t kMostCables = 200'000;
inline constexpr std::size_t kLongestName = 255;

enum class Format : std::uint8_t { ibnetdiscover, ports, iblinkinfo, topo, spreadsheet, slurm, switch_map };

/// A node of one of Slurm's blocks.
struct BlockMember {
  std::string node;
  std::string block;
};

struct Description {
  std::string name;  ///< The file's, for messages.
  Format format = Format::switch_map;
  std::vector<Cable> cables;  ///< Each once, in the file's order.
  std::vector<BlockMember> blocks;
  std::vector<CableEnd> aggregation_ports;  ///< Switch ports that lead to the switch's own SHARP engine.

  [[nodiscard]] CableSource source() const { return cables.empty() ? CableSource::plan : cables.front().source; }
};

/// Knows the format by the content, and takes what is in no other for a switch map. The text is as input::plain_text
/// gives it. All of these throw UsageError, with the line where there is one.
Description parse_description(std::string_view text, const std::string& name);
Description read_description(const std::filesystem::path& path);

/// Any short lines pass for a switch map. Where no job's node names can confirm it, this refuses an unlikely one.
void require_likely(const Description& description);

}  // namespace fabricvet::fabric

namespace fabricvet {
template <>
inline constexpr auto kNames<fabric::Format> = words("ibnetdiscover", "ibnetdiscover --ports", "iblinkinfo",
                                                     "ibdiagnet topology", "spreadsheet", "Slurm topology",
                                                     "switch map");
}  // namespace fabricvet
