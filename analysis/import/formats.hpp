#pragma once

// The formats that can be imported. Each is one file, and one entry in the table of formats.cpp.

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "import/common/parser.hpp"

namespace fabricvet::import {

/// A tool's text sets the first three functions, and its JSON the last.
struct Format {
  Tool tool = Tool::none;
  std::unique_ptr<Parser> (*parser)(Sink& sink, const Options& options) = nullptr;
  /// The first line that the tool prints.
  bool (*is_banner)(std::string_view text) = nullptr;
  /// Another line with which a pasted part of its log may begin.
  bool (*may_open)(std::string_view text) = nullptr;
  /// Is given the text of one object, which may be cut short, and the line where it begins. Returns false, having
  /// begun no run, if the object is not its tool's.
  bool (*read_json)(std::string_view text, std::int64_t line, Sink& sink, const Options& options) = nullptr;
};

/// In the order in which they are offered a line or an object.
std::span<const Format* const> formats();

extern const Format kNcclText, kNvbandwidthText, kP2pSample, kBandwidthSample, kNvbandwidthJson, kNcclJson,
    kPerftestText, kPerftestJson, kOsuText;

/// The first line that one of the tools prints.
bool is_tool_banner(std::string_view text);

/// A banner, or a line with which a pasted part of a log may begin.
bool may_open_run(std::string_view text);

}  // namespace fabricvet::import
