#pragma once

#include <map>
#include <string>
#include <string_view>

#include "import/common/parser.hpp"

namespace fabricvet::import::perftest {

/// One size's figures as printed, under the names that perftest's JSON has for them.
using Cells = std::map<std::string, std::string, std::less<>>;

/// Whether it is a title such as "RDMA_Write Bidirectional BW Test".
bool is_title(std::string_view text);

/// What one side printed of one run, as text or JSON.
class Report {
 public:
  Report(Sink& sink, std::int64_t line);

  [[nodiscard]] Transcript& transcript() const { return *run_; }
  void note(EventKind kind, std::int64_t line, std::string_view text) const { sink_->note(*run_, kind, line, text); }

  /// With spaces or underscores between its words, as are the names of the settings.
  void take_title(std::string_view title, std::int64_t line);
  void take_setting(std::string name, std::string_view value);
  void use_gpu_memory() { what_.memory = Memory::device; }
  [[nodiscard]] bool is_duplex() const { return what_.duplex; }
  /// Whether it had the setting that only a client has, unless the run is duplex.
  [[nodiscard]] bool sends() const { return sends_; }

  /// False, with nothing added, if the cells are not whole or do not agree with each other.
  bool add_row(const Cells& cells);
  /// Gives the figures their ends, which depend on the side.
  void end(bool by_server);

 private:
  Sink* sink_;
  Transcript* run_;
  Case what_{.test = Test::net, .engine = Engine::verbs, .memory = Memory::pinned, .load = Load::alone};
  bool sends_ = false;
};

}  // namespace fabricvet::import::perftest
