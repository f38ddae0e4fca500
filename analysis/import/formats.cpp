#include "import/formats.hpp"

#include <algorithm>
#include <array>

namespace fabricvet::import {
namespace {

constexpr std::array kFormats{
    &kNcclText, &kNvbandwidthText, &kP2pSample,    &kBandwidthSample, &kNvbandwidthJson,
    &kNcclJson, &kPerftestText,    &kPerftestJson, &kOsuText,
};

}  // namespace

std::span<const Format* const> formats() { return kFormats; }

bool is_tool_banner(std::string_view text) {
  return std::any_of(kFormats.begin(), kFormats.end(),
                     [&](const Format* format) { return format->is_banner != nullptr && format->is_banner(text); });
}

bool may_open_run(std::string_view text) {
  return is_tool_banner(text) || text == "{" || text.starts_with("{\"") ||
         std::any_of(kFormats.begin(), kFormats.end(),
                     [&](const Format* format) { return format->may_open != nullptr && format->may_open(text); });
}

}  // namespace fabricvet::import
