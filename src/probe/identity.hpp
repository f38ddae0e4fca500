#pragma once

// What tells one piece of hardware from another of its kind. What cannot be read stays empty.

#include <filesystem>
#include <string>
#include <string_view>

#include "model/hardware.hpp"

namespace fabricvet::probe {

/// Sets the product, serial, asset tag and BIOS version.
void identify_node(Node& node, const std::filesystem::path& root = "/");

/// The firmware's name for the slot that holds the device, or the nearest bridge above it that has one.
std::string pci_slot(const std::string& address, const std::filesystem::path& root = "/");

/// A read-only field of a PCI device's vital product data: "SN" or "PN".
std::string vpd_field(std::string_view vpd, std::string_view keyword);

}  // namespace fabricvet::probe
