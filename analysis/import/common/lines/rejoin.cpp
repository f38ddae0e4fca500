#include "import/common/lines/rejoin.hpp"

#include <algorithm>

#include "import/common/lines/lines.hpp"
#include "import/common/lines/prefixes.hpp"
#include "import/common/lines/shapes.hpp"
#include "import/common/words.hpp"

namespace fabricvet::import {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::size_t kMostWaitingLines = 32;
constexpr std::size_t kMostDebugHosts = 65536;
constexpr std::size_t kLongestHostName = 255;
constexpr std::size_t kFewestCellsInRow = 11;

/// Size, count and data type.
bool begins_collective_row(std::string_view text) {
  return take_shape(text, "9_9_") && !text.empty() && is_small_letter(text.front());
}

/// A time and a bandwidth.
bool goes_on_with_row(std::string_view text) {
  const auto cells = words_of(text.substr(0, 128));
  return !cells.empty() && number_in(cells[0]) &&
         (cells.size() == 1 || number_in(cells[1]) || cells[1] == "N/A" || cells[1] == "inf");
}

/// Where "NCCL INFO" or its like stands, or npos.
std::size_t debug_mark(std::string_view text) {
  for (auto at = text.find("CCL "); at != kNowhere; at = text.find("CCL ", at + 1)) {
    if (at == 0 || (text[at - 1] != 'N' && text[at - 1] != 'R')) continue;
    for (const std::string_view shape : {"INFO", "WARN", "TRACE", "version 9.9"}) {
      if (std::string_view rest = text.substr(at + 4); take_shape(rest, shape)) return at - 1;
    }
  }
  return kNowhere;
}

}  // namespace

void Rejoiner::learn_host(std::string_view host) {
  if (!host.empty() && host.size() <= kLongestHostName && hosts_.size() < kMostDebugHosts && !hosts_.contains(host)) {
    hosts_.emplace(host);
  }
}

std::size_t Rejoiner::glued_length(std::string_view word) const {
  for (std::size_t at = 0; at < std::min<std::size_t>(word.size(), 24); ++at) {
    if (hosts_.contains(word.substr(at))) return at;
  }
  // The cells with which a piece of a row can end.
  for (const std::string_view shape : {"9e+9", "9e-9", "-1", "9.9", "9", "N/A", "sum", "prod", "none", "float"}) {
    if (std::string_view rest = word; take_shape(rest, shape)) return word.size() - rest.size();
  }
  return 0;
}

std::size_t Rejoiner::debug_start(std::string_view text) {
  const std::size_t mark = debug_mark(text);
  if (mark == kNowhere) return mark;
  for (auto colon = text.find(':'); colon < mark; colon = text.find(':', colon + 1)) {
    if (std::string_view rest = text.substr(colon); !take_shape(rest, ":9:9 [")) continue;
    std::size_t start = colon;
    while (start > 0 && (is_host_character(text[start - 1]) || text[start - 1] == '+' || text[start - 1] == '/'))
      --start;
    const std::string_view word = text.substr(start, colon - start);
    if (start > 0) return start + glued_length(word);
    learn_host(word);
    return 0;
  }
  return mark;
}

void Rejoiner::take(const Line& line) {
  // JSON has a quote mark before anything that it cites.
  const std::size_t start = debug_start(line.text.substr(0, line.text.find('"')));
  if (start == kNowhere) {
    take_own_text(line, true);
    return;
  }
  Line part = line;
  part.text = trim(line.text.substr(0, start));
  part.cut = false;
  if (!part.text.empty()) take_own_text(part, false);
  interrupted_ = true;
  part.text = line.text.substr(start);
  const std::string_view kind = part.text.substr(std::min(debug_mark(part.text), part.text.size()));
  if (kind.starts_with("NCCL WARN") || kind.starts_with("NCCL version")) pass_after_row(part);
}

void Rejoiner::take_own_text(Line line, bool whole) {
  if (line.text.empty()) {
    if (held_.size() < 2 || !held_.back().text.empty()) pass_after_row(line);
    return;
  }
  std::string row;
  if (is_decimal(line.text.front()) && line.text.size() <= kLongestLine) {
    row = without_inner_tags(line.text, whole);
    line.text = row;
  }
  if (begins_collective_row(line.text)) {
    flush();
    held_.push_back({line.number, std::string(line.text), line.cut, line.starred});
    return;
  }
  if (!held_.empty() && held_[0].text.size() < 512 && goes_on_with_row(line.text) &&
      (interrupted_ || words_of(held_[0].text).size() < kFewestCellsInRow)) {
    held_[0].text.append(" ").append(line.text);
    held_[0].cut = line.cut;
    held_[0].starred = held_[0].starred || line.starred;
    interrupted_ = false;
    return;
  }
  flush();
  if (std::string_view rest = line.text; take_shape(rest, "#_Rank_9_")) {
    const auto cells = words_of(rest.substr(0, 512));
    const auto on = std::find(cells.begin(), cells.end(), "on");
    if (cells.end() - on > 1) learn_host(on[1]);
  }
  next_(line);
}

void Rejoiner::pass_after_row(const Line& line) {
  if (held_.empty()) {
    next_(line);
  } else if (held_.size() <= kMostWaitingLines) {
    held_.push_back({line.number, std::string(line.text.substr(0, 1024))});
  }
}

void Rejoiner::flush() {
  for (const Held& line : held_) next_({line.number, line.text, {}, line.cut, line.starred});
  held_.clear();
  interrupted_ = false;
}

}  // namespace fabricvet::import
