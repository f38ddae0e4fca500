#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <system_error>
#include <utility>

#include "import/common/hosts/roll_call.hpp"
#include "import/common/lines/learnt_prefixes.hpp"
#include "import/common/lines/lines.hpp"
#include "import/common/lines/markup.hpp"
#include "import/common/lines/prefixes.hpp"
#include "import/common/lines/shapes.hpp"
#include "import/common/stream.hpp"
#include "import/formats.hpp"
#include "import/import.hpp"
#include "model/error.hpp"

namespace fabricvet::import {
namespace {

constexpr std::size_t kMostStreams = 16384;
constexpr std::size_t kHeadBytes = 16384;

[[noreturn]] void refuse_log(const std::string& name, std::string_view cause) {
  throw UsageError(fmt::format("cannot import '{}': {}", name, cause));
}

/// Quotation marks around a whole log leave one on its first line and one on its last. A line of JSON has pairs.
void take_unpaired_quote(std::string_view& text) {
  const auto at = text.find('"');
  if (at == std::string_view::npos || at != text.rfind('"')) return;
  if (trim(text).starts_with('"')) {
    text.remove_prefix(at + 1);
  } else if (trim(text).ends_with('"')) {
    text = text.substr(0, at);
  }
}

/// Cleans each line and hands it to the stream of whoever printed it.
class Router {
 public:
  Router(RunList& runs, const Options& options, Tool only) : runs_(&runs), options_(options), only_(only) {}

  /// The first lines are held back until their prefixes are known, since some come before the tool's first.
  void take(RawLine& raw) {
    remove_escapes(raw.text);
    if (head_bytes_ >= kHeadBytes) return route(raw);
    head_bytes_ += raw.text.size() + 1;
    std::string_view text = head_.emplace_back(RawLine{raw.number, std::exchange(raw.text, {}), raw.cut}).text;
    take_prefixes(text);
    if (const std::optional<Label> label = label_of(text)) {
      std::string_view rest = label->rest;
      take_prefixes(rest);
      if (may_open_run(rest)) text = rest;
    }
    learnt_.take(text);
    if (head_bytes_ >= kHeadBytes) route_head();
  }

  void route_head() {
    learnt_ = learnt_.shapes_alone();
    for (const RawLine& raw : std::exchange(head_, {})) route(raw);
  }

  void route(const RawLine& raw) {
    std::string_view text = raw.text;
    // Each line of a log may have been made inline code, prefix and all.
    if (text.starts_with('`') && !text.starts_with("```")) text.remove_prefix(1);
    // JSON that is cut short may end in an opening mark, but never directly after a digit.
    const bool closed = text.size() > 1 && text.ends_with('"') && is_decimal(text[text.size() - 2]);
    if (!raw.cut || closed) take_unpaired_quote(text);
    std::optional<std::int64_t> rank = take_prefixes(text);
    roll_call_.take(text, raw.number);
    Origin origin = origin_by_label(text, rank);
    const std::size_t length = text.size();
    origin.writer = learnt_.take(text);
    if (text.size() < length) {
      if (const std::optional<std::int64_t> inner_rank = take_prefixes(text)) rank = inner_rank;
    }
    text_ = text;
    const Markup markup = remove_markdown(text_);
    if (markup.rule) return;
    // A task has its own stream only if it runs a tool of its own. Else it speaks of the run that rank 0 prints.
    if (rank.value_or(0) != 0) {
      const Origin task{origin.label, origin.writer, *rank};
      if (streams_.contains(task) || is_tool_banner(text_)) origin = task;
    }
    const bool marked = text_.size() != text.size() || raw.text.starts_with('`');
    stream_of(origin).take({.number = raw.number, .text = text_, .cut = raw.cut, .starred = markup.starred}, marked);
  }

  void finish() {
    if (!head_.empty()) route_head();
    std::vector<RollCall::Answer> begun;
    for (auto& [origin, stream] : streams_) {
      stream.finish();
      for (Transcript* run : stream.begun()) begun.push_back({origin.label, run});
    }
    roll_call_.finish(begun, *runs_);
    // A container's name is no host's, but it must keep the runs of several containers apart.
    const auto name_of = [&](const Origin& origin) {
      return origin.label.empty() ? learnt_.name_of(origin.writer) : origin.label;
    };
    std::set<std::string_view> names;
    for (const auto& [origin, stream] : streams_) {
      if (!name_of(origin).empty() && (origin.label.empty() || !is_host_.at(origin.label)))
        names.insert(name_of(origin));
    }
    if (names.size() < 2) return;
    for (auto& [origin, stream] : streams_) {
      for (Transcript* run : stream.begun()) {
        if (run->host.empty()) run->host = name_of(origin);
      }
    }
  }

 private:
  struct Origin {
    std::string label;
    int writer = 0;
    std::int64_t rank = 0;

    auto operator<=>(const Origin&) const = default;
  };

  /// A name counts as a label from the first time that it stands before the start of a tool's output.
  Origin origin_by_label(std::string_view& text, std::optional<std::int64_t>& rank) {
    std::optional<Label> label = label_of(text);
    if (!label) return {};
    const std::optional<std::int64_t> inner_rank = take_prefixes(label->rest);
    if (!is_host_.contains(label->name)) {
      if (!may_open_run(label->rest)) return {};
      is_host_.emplace(label->name, label->is_host);
    }
    // nccl-tests puts the host's name before its own errors.
    if (!(label->is_host && label->rest.starts_with("Test "))) text = label->rest;
    if (inner_rank) rank = inner_rank;
    return {std::string(label->name)};
  }

  Stream& stream_of(const Origin& origin) {
    if (const auto found = streams_.find(origin); found != streams_.end()) return found->second;
    if (streams_.size() > kMostStreams) {
      throw UsageError(fmt::format("it mixes the output of more than {} hosts or tasks. Split it.", kMostStreams));
    }
    const bool named = !origin.label.empty() && is_host_.at(origin.label);
    return streams_.try_emplace(origin, *runs_, options_, only_, named ? origin.label : "").first->second;
  }

  RunList* runs_;
  Options options_;
  Tool only_;
  std::string text_;
  RollCall roll_call_;
  LearntPrefixes learnt_;
  std::vector<RawLine> head_;
  std::size_t head_bytes_ = 0;
  std::map<std::string, bool, std::less<>> is_host_;  ///< For each label.
  std::map<Origin, Stream> streams_;
};

}  // namespace

LogFile Reader::read(std::istream& in, const std::string& name) {
  LogFile file{name};
  try {
    RunList runs(limits_, tally_);
    Router router(runs, options_, only_);
    for_each_line(in, limits_.bytes, [&](RawLine& line) { router.take(line); });
    router.finish();
    file.runs = std::move(runs).finish();
  } catch (const UsageError& error) {
    refuse_log(name, error.what());
  }
  if (file.runs.empty()) {
    const auto tools = std::span(kNames<Tool>).subspan(1);
    refuse_log(name, fmt::format("it holds no output of {} or {}. A table needs its title or its column headings.",
                                 fmt::join(tools.first(tools.size() - 1), ", "), tools.back()));
  }
  return file;
}

LogFile Reader::read_file(const std::string& path) {
  std::error_code unknown;
  if (std::filesystem::is_directory(path, unknown)) {
    refuse_log(path, fmt::format("it is a directory. Name the logs in it: {}*",
                                 shell_quoted((std::filesystem::path(path) / "").string())));
  }
  const auto size = std::filesystem::file_size(path, unknown);
  if (!unknown && std::cmp_greater(size, limits_.bytes)) refuse_log(path, too_large(limits_.bytes));
  std::ifstream in(path, std::ios::binary);
  if (!in) refuse_log(path, std::generic_category().message(errno) + ".");
  return read(in, path);
}

}  // namespace fabricvet::import
