// perftest's --out_json. Until 2023 it had no quote marks, and some versions leave a comma too many, so no JSON parser
// takes it. It is a flat list of names and values in any case.

#include <algorithm>
#include <optional>

#include "import/common/words.hpp"
#include "import/formats.hpp"
#include "import/perftest/report.hpp"

namespace fabricvet::import {
namespace perftest {
namespace {

constexpr std::size_t kMostCells = 32;

std::string_view unquoted(std::string_view text) {
  const std::size_t first = text.find_first_not_of("\" \n[");
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of("\" \n") + 1 - first);
}

class JsonParser final : public Parser {
 public:
  explicit JsonParser(Sink& sink) : sink_(&sink) {}

  /// Takes any part of the object.
  bool take(const Line& line) override {
    if (!report_ && !contains(line.text, "test_info")) return false;
    bool taken = false;
    for (std::string_view rest = line.text; !rest.empty();) {
      const std::size_t end = rest.find_first_of(",{}");
      if (end != std::string_view::npos || !line.cut) taken = take_field(rest.substr(0, end), line.number) || taken;
      if (end == std::string_view::npos) break;
      if (rest[end] == '}') end_row();
      rest.remove_prefix(end + 1);
    }
    return taken;
  }

  void finish() override {
    if (!report_) return;
    if (!cells_.empty() || rows_ == 0)
      report_->note(EventKind::died, line_, "perftest's JSON ends before its results are complete.");
    report_->end(!report_->sends());
    report_.reset();
    cells_.clear();
    rows_ = 0;
    in_results_ = false;
  }

 private:
  bool take_field(std::string_view field, std::int64_t line) {
    const std::size_t colon = field.find(':');
    if (colon == std::string_view::npos) return false;
    const std::string_view name = unquoted(field.substr(0, colon));
    const std::string_view value = unquoted(field.substr(colon + 1));
    if (name == "test_info" && value.empty()) {
      finish();
      // The sink may call finish() as the run begins.
      const Report report(*sink_, line);
      report_ = report;
    } else if (!report_ || contains(name, " ") || (rows_ > 0 && cells_.empty() && name != "MsgSize")) {
      return false;
    } else if (name == "test") {
      report_->take_title(value, line);
    } else if (name == "results") {
      in_results_ = true;
    } else if (!in_results_) {
      report_->take_setting(std::string(name), value);
    } else if (cells_.size() < kMostCells) {
      cells_.emplace(name, value);
    }
    line_ = line;
    return true;
  }

  void end_row() {
    if (!report_ || cells_.empty()) return;
    if (!report_->add_row(cells_))
      report_->note(EventKind::unread, line_, "These results lack a figure, or their figures do not agree.");
    cells_.clear();
    ++rows_;
  }

  Sink* sink_;
  std::optional<Report> report_;
  Cells cells_;
  std::int64_t line_ = 0;
  std::int64_t rows_ = 0;
  bool in_results_ = false;
};

bool read_object(std::string_view text, std::int64_t line, Sink& sink, const Options& /*options*/) {
  if (!contains(text, "\"test_info\"") || !contains(text, "_Test")) return false;
  JsonParser parser(sink);
  // A program that sorts the keys puts the results first.
  const std::size_t info = text.find("\"test_info\"");
  const std::string_view before = text.substr(0, info);
  const auto take_lines = [&](std::string_view part, std::int64_t number) {
    for (const std::string_view each : split(part, '\n')) parser.take({.number = number++, .text = each});
  };
  take_lines(text.substr(info), line + std::count(before.begin(), before.end(), '\n'));
  take_lines(before, line);
  parser.finish();
  return true;
}

}  // namespace
}  // namespace perftest

constinit const Format kPerftestJson{
    .tool = Tool::perftest,
    .parser = [](Sink& sink, const Options&) -> std::unique_ptr<Parser> {
      return std::make_unique<perftest::JsonParser>(sink);
    },
    .read_json = perftest::read_object,
};

}  // namespace fabricvet::import
