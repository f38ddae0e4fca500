#pragma once

#include <array>
#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "import/common/json_objects.hpp"
#include "import/common/lines/rejoin.hpp"
#include "import/common/settings.hpp"
#include "import/import.hpp"

namespace fabricvet::import {

/// The runs of one log, within the limits of the import.
class RunList {
 public:
  RunList(const Limits& limits, Reader::Tally& tally) : limits_(limits), tally_(&tally) {}

  Transcript& begin(Tool tool, std::int64_t line);
  void add(Transcript& run, Figure figure);
  void note(Transcript& run, EventKind kind, std::int64_t line, std::string_view text);
  std::vector<Transcript> finish() &&;

 private:
  struct Noted {
    std::int64_t count = 0;
    std::int64_t first_dropped = 0;  ///< Its line.
  };

  Limits limits_;
  Reader::Tally* tally_;
  std::deque<Transcript> runs_;
  std::unordered_map<const Transcript*, std::array<Noted, kNames<EventKind>.size()>> noted_;
};

/// What one host, container or task printed, with parsers of its own.
class Stream final : public Sink {
 public:
  Stream(RunList& runs, const Options& options, Tool only, std::string host);

  /// `marked` if the line had Markdown in it, which a line with a host's name has not.
  void take(const Line& line, bool marked);
  void finish();
  [[nodiscard]] const std::vector<Transcript*>& begun() const { return begun_; }

  Transcript& begin(Tool tool, std::int64_t line) override;
  void add(Transcript& run, Figure figure) override { runs_->add(run, figure); }
  void note(Transcript& run, EventKind kind, std::int64_t line, std::string_view text) override {
    runs_->note(run, kind, line, text);
  }

 private:
  [[nodiscard]] bool wants(Tool tool) const { return only_ == Tool::none || only_ == tool; }
  void watch_for_host(std::string_view text, bool marked);
  void offer(Line line);
  void offer_json(std::string_view text, std::int64_t line);
  void finish_open();

  RunList* runs_;
  Options options_;
  Tool only_;
  std::string host_;
  std::string word_above_;  ///< The line before this one, if it could be a host's name.
  std::string name_above_;  ///< The same, but empty lines, rules and commands may have come between.
  ShellSettings settings_;
  bool dashes_above_ = false;
  bool dashes_above_word_ = false;
  std::vector<std::unique_ptr<Parser>> parsers_;
  Parser* open_ = nullptr;
  Parser* asked_ = nullptr;  ///< The one that is at work; null while a JSON reader is.
  std::vector<Transcript*> begun_;
  JsonObjects json_;
  Rejoiner rejoiner_;
};

}  // namespace fabricvet::import
