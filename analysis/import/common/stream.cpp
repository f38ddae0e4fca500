#include "import/common/stream.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "import/common/lines/shapes.hpp"
#include "import/common/processes.hpp"
#include "import/formats.hpp"
#include "model/error.hpp"
#include "model/utf8.hpp"

namespace fabricvet::import {
namespace {

constexpr std::int64_t kEventsKeptOfAKind = 10;
constexpr std::size_t kLongestEventText = 300;

std::string event_text(std::string_view text) {
  if (text.size() <= kLongestEventText) return std::string(text);
  return std::string(cut_to(text, kLongestEventText)) + "...";
}

}  // namespace

Transcript& RunList::begin(Tool tool, std::int64_t line) {
  if (++tally_->runs > limits_.runs) {
    throw UsageError(fmt::format("the logs hold more than the limit of {} runs. Import fewer at once.", limits_.runs));
  }
  return runs_.emplace_back(Transcript{.tool = tool, .line = line});
}

void RunList::add(Transcript& run, Figure figure) {
  if (++tally_->figures > limits_.figures) {
    throw UsageError(
        fmt::format("the logs hold more than the limit of {} figures. Import fewer at once.", limits_.figures));
  }
  figure.what.tool = run.tool;
  run.figures.push_back(figure);
}

void RunList::note(Transcript& run, EventKind kind, std::int64_t line, std::string_view text) {
  Noted& noted = noted_[&run].at(static_cast<std::size_t>(kind));
  if (++noted.count <= kEventsKeptOfAKind) run.events.push_back({.line = line, .kind = kind, .text = event_text(text)});
  if (noted.count == kEventsKeptOfAKind + 1) noted.first_dropped = line;
}

std::vector<Transcript> RunList::finish() && {
  std::vector<Transcript> found;
  std::vector<LogEvent> foreign;
  std::size_t count = 0;
  for (const Transcript& run : runs_) count += std::max<std::size_t>(run.processes.size(), 1);
  found.reserve(count);
  for (Transcript& run : runs_) {
    for (const EventKind kind : all_values<EventKind>()) {
      const Noted& noted = noted_[&run].at(static_cast<std::size_t>(kind));
      if (noted.count <= kEventsKeptOfAKind) continue;
      run.events.push_back(
          {.line = noted.first_dropped,
           .kind = kind,
           .text = fmt::format("The run has {} more of this kind from here on.", noted.count - kEventsKeptOfAKind)});
    }
    if (run.foreign) {
      foreign.push_back(run.events.front());
    } else if (run.processes.empty()) {
      found.push_back(std::move(run));
    } else {
      for (Transcript& part : part_processes(std::move(run))) found.push_back(std::move(part));
    }
  }
  if (found.empty() && !foreign.empty()) throw UsageError(fmt::format("line {}: {}", foreign[0].line, foreign[0].text));
  foreign.resize(std::min<std::size_t>(foreign.size(), kEventsKeptOfAKind));
  for (LogEvent& event : foreign) found.front().events.push_back(std::move(event));
  return found;
}

Stream::Stream(RunList& runs, const Options& options, Tool only, std::string host)
    : runs_(&runs),
      options_(options),
      only_(only),
      host_(std::move(host)),
      json_([this](const Line& line) { offer(line); },
            [this](std::string_view text, std::int64_t line) { offer_json(text, line); }),
      rejoiner_([this](const Line& line) { json_.take(line); }) {
  for (const Format* format : formats()) {
    if (format->parser != nullptr && wants(format->tool)) parsers_.push_back(format->parser(*this, options_));
  }
}

void Stream::take(const Line& line, bool marked) {
  watch_for_host(line.text, marked);
  settings_.take(line.text);
  rejoiner_.take(line);
}

void Stream::watch_for_host(std::string_view text, bool marked) {
  const bool dashes = is_dashes(text);
  const bool framed = !word_above_.empty() && dashes && dashes_above_word_ &&
                      (is_small_letter(word_above_[0]) || is_decimal(word_above_[0]) || looks_like_host(word_above_));
  if (framed || (!name_above_.empty() && is_tool_banner(text))) {
    finish();
    host_ = framed ? word_above_ : name_above_;
  }
  word_above_ = marked ? std::string_view() : lone_name(text);
  if (!text.empty() && !dashes && !text.starts_with("+ "))
    name_above_ = marked ? std::string_view() : host_announced(text);
  dashes_above_word_ = std::exchange(dashes_above_, dashes);
}

void Stream::offer(Line line) {
  line.host = host_;
  Parser* const first = asked_ = open_;
  if (first != nullptr && first->take(line)) return;
  for (const auto& parser : parsers_) {
    asked_ = parser.get();
    if (asked_ != first && parser->take(line)) return;
  }
}

void Stream::offer_json(std::string_view text, std::int64_t line) {
  asked_ = nullptr;
  for (const Format* format : formats()) {
    if (format->read_json != nullptr && wants(format->tool) && format->read_json(text, line, *this, options_)) return;
  }
}

Transcript& Stream::begin(Tool tool, std::int64_t line) {
  if (open_ != asked_) finish_open();
  open_ = asked_;
  Transcript& run = runs_->begin(tool, line);
  run.host = host_;
  run.settings = settings_.use();
  begun_.push_back(&run);
  return run;
}

void Stream::finish_open() {
  if (open_ == nullptr) return;
  Parser* const interrupted = std::exchange(asked_, open_);
  open_->finish();
  open_ = nullptr;
  asked_ = interrupted;
}

void Stream::finish() {
  rejoiner_.flush();
  json_.flush();
  finish_open();
  // A parser may have kept lines without beginning a run.
  for (const auto& parser : parsers_) {
    open_ = parser.get();
    finish_open();
  }
}

}  // namespace fabricvet::import
