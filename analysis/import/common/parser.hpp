#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "import/common/transcript.hpp"
#include "model/interface.hpp"

namespace fabricvet::import {

/// A line as the tool printed it: without colours, prefixes, quote marks, table bars or asterisks, with spaces for
/// tabs, and trimmed. An empty line is one too.
struct Line {
  std::int64_t number = 0;
  std::string_view text;
  std::string_view host;  ///< From a prefix such as pdsh's, or from a line above that holds only a host name.
  bool cut = false;       ///< The input ends here with no line break, so its last word may be a part of one.
  bool starred = false;   ///< It had an asterisk directly after a number, and none before it.
};

/// Where parsers put what they read.
class Sink : public Interface {
 public:
  /// Starts a run, and ends whichever was open. The reference stays valid until the input ends.
  virtual Transcript& begin(Tool tool, std::int64_t line) = 0;
  /// Sets the figure's tool. Throws UsageError past the limit on figures.
  virtual void add(Transcript& run, Figure figure) = 0;
  /// Shortens the text, and keeps only the first few events of each kind in a run, with a count of the others.
  virtual void note(Transcript& run, EventKind kind, std::int64_t line, std::string_view text) = 0;
};

/// Reads one tool's text, any number of runs of it. Every line is offered first to the parser that has a run open.
class Parser : public Interface {
 public:
  /// False for a line that is not this tool's, such as prose. With no run open, it takes only a line that no other
  /// program would print, and begins a run with it.
  virtual bool take(const Line& line) = 0;
  /// Ends the open run, if any: the input has ended, or another tool's output begins.
  virtual void finish() = 0;
};

struct Options {
  std::optional<Op> collective;  ///< For nccl-tests logs that do not name theirs.
};

}  // namespace fabricvet::import
