#pragma once

// When two spellings mean the same device or port.

#include <optional>
#include <string>
#include <string_view>

#include "model/cable.hpp"

namespace fabricvet::fabric {

inline constexpr std::string_view kDigits = "0123456789";

/// Nothing unless the whole text is one to nine digits.
std::optional<int> whole_number(std::string_view text);

/// As CableEnd::guid, from "0x2c903007b78b0" or "0002:c903:007b:78b0". Empty for anything else, and for zero.
std::string guid_from(std::string_view text);

/// The GUID by which a plan calls a device: "0x…", "S-…" or "S…", with 16 digits. Empty for any other name.
std::string guid_in_name(std::string_view name);

/// In lower case, and a host's without its domain.
std::string device_key(std::string_view name, DeviceKind kind);

/// A switch's "Port 07", "P7" and "7" are all "7". A host's "HCA-3", "U3/P1", "mlx5_2", "mlx5_2:1" and "Port 3" are all
/// "mlx5_2". Any other name is put in lower case.
std::string port_key(std::string_view port, DeviceKind kind);

/// The same for two ends just if they are one port. A host without a name goes by its GUID.
std::string end_key(const CableEnd& end);

/// The name without its digits, which nodes of one kind share: "rack-node".
std::string family_of(std::string_view name);

/// "leaf01 port 7", "node03 mlx5_1", "adapter 0x0002c903007b78b0".
std::string name_of_end(const CableEnd& end);

}  // namespace fabricvet::fabric
