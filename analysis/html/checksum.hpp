#pragma once

#include <filesystem>
#include <string>

namespace fabricvet::html {

/// The file's SHA-256, as sha256sum prints it. Throws UsageError if it cannot be read.
std::string checksum_of(const std::filesystem::path& path);

}  // namespace fabricvet::html
