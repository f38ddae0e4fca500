#pragma once

// What an import keeps about the logs that it read, beside their figures.

#include <cstdint>
#include <string>

#include "model/case.hpp"

namespace fabricvet {

/// One run of another tool. Its index in Run::logs is the `round` of its measurements.
struct Log {
  std::string file;
  std::int64_t line = 1;  ///< Where it begins.
  Tool tool = Tool::none;
  std::string version;
  /// An index into Inventory::nodes, or -1 if it spans several nodes. `group` then tells which, as in a Task.
  std::int32_t node = -1;
  std::int32_t group = -1;
  /// The variables of NCCL, MPI and their transports that the log shows being set: "NAME=VALUE", one on each line.
  std::string settings;

  static void fields(auto& self, auto&& visit) {
    visit("file", self.file, "");
    visit("line", self.line, "");
    visit("tool", self.tool, "");
    visit("version", self.version, "");
    visit("node_index", self.node, "");
    visit("group", self.group, "");
    visit("settings", self.settings, "");
  }
};

enum class EventKind : std::uint8_t {
  remark,      ///< Worth knowing, and no fault: a missing footer, a waived test, what had to be assumed.
  unread,      ///< Something that holds figures and could not be read. The import cannot pass.
  died,        ///< An error message, a cut row, or a started test with no table. The import cannot pass.
  wrong_data,  ///< The tool's check of the data failed. The import fails.
};
template <>
inline constexpr auto kNames<EventKind> = words("remark", "unread", "died", "wrong_data");

struct LogEvent {
  std::int32_t log = 0;  ///< An index into Run::logs.
  std::int64_t line = 0;
  EventKind kind = EventKind::remark;
  std::string text;  ///< A sentence.

  static void fields(auto& self, auto&& visit) {
    visit("log", self.log, "");
    visit("line", self.line, "");
    visit("kind", self.kind, "");
    visit("text", self.text, "");
  }
};

}  // namespace fabricvet
