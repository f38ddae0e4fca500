#pragma once

// Each format has a test for a line that only it has, and a reader, which throws UsageError.

#include "fabric/description.hpp"
#include "fabric/formats/text.hpp"

namespace fabricvet::fabric {

inline constexpr std::string_view kKnownFormats =
    "Give the output of ibnetdiscover or iblinkinfo, an ibdiagnet .topo file, a CSV file with headings for the device "
    "and port at each end, a Slurm topology or a switch map.";

/// Of each line, for the test.
inline constexpr std::size_t kBytesSearched = 4096;

bool begins_ibnetdiscover(std::string_view line);
void read_ibnetdiscover(const Text& text, Description& description);
bool begins_ports(std::string_view line);
void read_ports(const Text& text, Description& description);
bool begins_iblinkinfo(std::string_view line);
void read_iblinkinfo(const Text& text, Description& description);
bool begins_topo(std::string_view line);
void read_topo(const Text& text, Description& description);
bool begins_slurm_conf(std::string_view line);
void read_slurm_conf(const Text& text, Description& description);
bool begins_slurm_yaml(std::string_view line);
void read_slurm_yaml(const Text& text, Description& description);
bool begins_spreadsheet(std::string_view line);
void read_spreadsheet(const Text& text, Description& description);
void read_switch_map(const Text& text, Description& description);

/// Refuses a cable that is past a limit.
void add_cable(const Text& text, Cable cable, Description& description);

}  // namespace fabricvet::fabric
