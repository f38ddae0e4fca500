// Follows the runs in nccl-tests' text: where each begins and ends, and whether it finished.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "import/common/lines/shapes.hpp"
#include "import/common/words.hpp"
#include "import/formats.hpp"
#include "import/nccl_tests/benchmark.hpp"
#include "import/nccl_tests/lines.hpp"

namespace fabricvet::import {
namespace nccl {
namespace {

constexpr std::size_t kMostWordsInRow = 64;

/// The start of a row, whose rest may yet come on a later line.
struct Stub {
  std::string cells;
  Row row;
};

/// How far a run has come. Lines are counted because a build without MPI, started by a launcher, prints all of them
/// once for each process.
struct Progress {
  std::int64_t names = 0;
  std::int64_t starts = 0;
  std::int64_t headers = 0;
  std::int64_t rows = 0;
  std::int64_t last_rows = 0;  ///< Those of the sweep's last size.
  std::int64_t footers = 0;
  std::int64_t line = 0;       ///< The last that was this run's.
  std::int64_t size = 0;       ///< Of the latest row.
  bool at_last_size = false;   ///< The latest row was.
  bool interrupted = false;    ///< Other text has come since the latest row,
  bool elided = false;         ///< or an ellipsis.
  bool footer_failed = false;  ///< For wrong data or a missed threshold.
  bool averaged = false;
  std::string parameters;
  std::optional<Sweep> sweep;
  std::optional<Columns> columns;
  std::optional<Stub> stub;
  std::optional<Failure> failure;

  [[nodiscard]] std::int64_t processes() const { return std::max<std::int64_t>(starts, 1); }
  [[nodiscard]] bool complete() const { return footers >= processes() || (averaged && starts <= 1); }
};

class TextParser final : public Parser {
 public:
  TextParser(Sink& sink, const Options& options) : sink_(&sink), options_(options) {}

  bool take(const Line& line) override {
    auto text = line.text;
    text.remove_prefix(std::min(text.size(), text.find_first_not_of("# ")));
    if (text.empty()) return false;
    const auto words = words_of(text);
    const bool row = take_row(line, words);
    // A message may have landed in a row. Most have no word after their type and reduction, and need no search.
    const auto is_word = [](std::string_view cell) { return is_any_letter(cell.front()) && cell != "N/A"; };
    const bool bare = row && std::count_if(words.begin(), words.end(), is_word) <= 2 && is_decimal(line.text.back());
    const bool taken = bare || take_failure(line) || row || take_preamble(line, text, words) ||
                       take_header(line, words) || take_footer(line, text, words) || take_remnant(line, words);
    if (taken) {
      now_.line = line.number;
    } else {
      now_.interrupted = true;
      if (const auto op = collective_of_command(words)) command_ = command_ && command_ != op ? Op::unknown : op;
    }
    return taken;
  }

  void finish() override {
    if (!benchmark_) return;
    const bool cut = now_.stub && !now_.complete();
    settle_stub(cut ? EventKind::died : EventKind::unread);
    benchmark_->end();
    judge_ending(cut);
    benchmark_.reset();
    now_ = {};
  }

 private:
  void begin(const Line& line) {
    finish();
    // The sink may call finish() as the run begins, so the job is kept only afterwards.
    Benchmark benchmark(*sink_, options_, line.number);
    if (const auto op = std::exchange(command_, {}); op != Op::unknown) benchmark.settings.commanded = op;
    benchmark_.emplace(std::move(benchmark));
    now_ = {};
  }

  [[nodiscard]] bool running() const { return benchmark_ && !now_.complete(); }
  [[nodiscard]] bool in_table() const { return running() && (now_.headers > 0 || now_.rows > 0); }

  /// Whether a line from before the table can still be this run's, or that of a process beside it.
  [[nodiscard]] bool starting() const {
    if (!running() || now_.failure || now_.stub) return false;
    if (now_.headers == 0 && now_.rows == 0) return true;
    return now_.starts > 0 && !command_ && (now_.rows == 0 || benchmark_->listed_ranks() == 1);
  }

  bool take_preamble(const Line& line, std::string_view text, Words words) {
    if (words.size() > 2 && (words[0] == "nccl-tests" || words[0] == "rccl-tests") && words[1] == "version" &&
        (line.text.starts_with('#') || contains(text, "-headers="))) {
      if (!starting()) begin(line);
      benchmark_->transcript().version = words[2];
    } else if (running() && text.starts_with("rccl-tests: Version ")) {
      benchmark_->transcript().version = words.back();
    } else if (text.starts_with("Collective test starting:")) {
      take_name(line, collective_of_program(words.back()));
    } else if (const auto sweep = sweep_in(words)) {
      take_parameters(line, text, words, *sweep);
    } else if (auto listed = device_in(words)) {
      if (!running() || (now_.rows > 0 && !starting())) begin(line);
      benchmark_->add_device(listed->rank, listed->group, std::move(listed->device), listed->address);
    } else if (benchmark_ && now_.sweep && text.starts_with("Reducing maxBytes to")) {
      now_.sweep->limit = value_after(words, "to").value_or(now_.sweep->limit);
    } else {
      return benchmark_ && (text == "Using devices" || text.starts_with("Collective test concluded"));
    }
    return true;
  }

  void take_name(const Line& line, std::optional<Op> op) {
    if (!starting() || (now_.names > 0 && benchmark_->settings.named != op)) {
      const std::string version = starting() ? benchmark_->transcript().version : "";
      begin(line);
      benchmark_->transcript().version = version;
    }
    benchmark_->settings.named = op;
    ++now_.names;
  }

  void take_parameters(const Line& line, std::string_view text, Words words, const Sweep& sweep) {
    if (!starting()) {
      begin(line);
    } else if (now_.starts > 0 && now_.parameters != text) {
      const bool named = now_.names > now_.starts;
      const auto op = benchmark_->settings.named;
      const std::string version = benchmark_->transcript().version;
      begin(line);
      if (named) {
        benchmark_->settings.named = op;
        benchmark_->transcript().version = version;
        now_.names = 1;
      }
    }
    if (now_.starts++ > 0) return;
    now_.parameters = text;
    now_.sweep = sweep;
    benchmark_->settings.graph = value_after(words, "graph:").value_or(0) > 0;
    benchmark_->settings.validated = value_after(words, "validation:") != 0;
  }

  bool take_header(const Line& line, Words words) {
    if (words[0] == "out-of-place" || (words[0] == "in-place" && words.size() == 1)) {
      only_in_place_ = words[0] == "in-place";
      return running();
    }
    if (words[0] == "(B)" && running() && now_.columns) {
      const auto has = [&](std::string_view unit) {
        return std::find(words.begin(), words.end(), unit) != words.end();
      };
      if (has("(ms)") || has("(us)")) now_.columns->milliseconds = has("(ms)");
      return true;
    }
    auto columns = columns_in(words);
    if (!columns) return false;
    if (!running() || (now_.rows > 0 && (now_.starts == 0 || command_ || now_.failure))) begin(line);
    if (now_.starts <= 1) {
      settle_stub(EventKind::unread);
      benchmark_->end_table();
    }
    columns->only_in_place = std::exchange(only_in_place_, false) && columns->placements == 1;
    now_.columns = columns;
    ++now_.headers;
    return true;
  }

  bool take_row(const Line& line, Words words) {
    std::size_t first = 0;
    while (first < words.size() && !begins_row(words.subspan(first))) ++first;
    if (first == words.size()) return false;
    const auto cells = words.subspan(first, std::min(kMostWordsInRow, words.size() - first));
    // A table under another command, with no header of its own.
    const bool apart = !running() || (command_ && now_.rows > 0);
    Reading reading = read_row(cells, apart ? std::nullopt : now_.columns, line.cut);
    const bool expected = first == 0 && running();
    if (reading.shape != Shape::whole && !expected && !looks_like_figures(cells)) return false;

    if (apart) begin(line);
    settle_stub(EventKind::unread);
    if (!now_.columns) {
      benchmark_->remark(line.number,
                         "The table has no header, so its columns were recognised by their shape and figures.");
    }
    // Pasted tables may follow each other with only a caption between them.
    if (now_.starts == 0 && now_.interrupted && reading.row.size <= now_.size) benchmark_->end_table();
    reading.row.line = line.number;
    reading.row.starred = line.starred;
    accept(reading, cells);
    return true;
  }

  void accept(const Reading& reading, Words cells) {
    const Row& row = reading.row;
    ++now_.rows;
    now_.size = row.size;
    now_.interrupted = now_.elided = false;
    if (reading.shape == Shape::cut) {
      now_.stub = Stub{fmt::format("{}", fmt::join(cells.first(reading.cells), " ")), row};
      return;
    }
    now_.at_last_size =
        !now_.sweep || now_.sweep->ends_with(row.size, std::max(row.shares(), benchmark_->listed_ranks()));
    if (now_.at_last_size) ++now_.last_rows;
    if (reading.shape == Shape::whole) {
      benchmark_->add_row(row);
    } else {
      benchmark_->note(EventKind::unread, row.line,
                       "This row's cells do not match the columns of an nccl-tests table.");
    }
  }

  /// Gives up on the rest of a row.
  void settle_stub(EventKind kind) {
    const auto stub = std::exchange(now_.stub, {});
    if (!stub) return;
    benchmark_->add_row(stub->row);
    benchmark_->note(kind, stub->row.line,
                     kind == EventKind::died ? "The output ends in the middle of a row." : "This row is incomplete.");
  }

  /// What is in a table and is no row: the rest of one, the first cells of one, or a mark for those left out.
  bool take_remnant(const Line& line, Words words) {
    if (!running()) return false;
    if (is_ellipsis(line.text)) {
      benchmark_->remark(line.number, "Lines were left out of this log.");
      now_.elided = true;
      return true;
    }
    if (now_.stub && (printed_in(words[0]) || words[0] == "N/A") && words.size() <= kMostWordsInRow) {
      const auto joined = fmt::format("{} {}", now_.stub->cells, line.text);
      const auto cells = words_of(joined);
      Reading reading = read_row(cells, now_.columns, line.cut);
      if (reading.shape != Shape::garbled) {
        reading.row.line = now_.stub->row.line;
        reading.row.starred = now_.stub->row.starred || line.starred;
        now_.stub.reset();
        accept(reading, cells);
        return true;
      }
    }
    if (looks_like_figures(words) && (in_table() || now_.starts > 0)) {
      benchmark_->note(EventKind::unread, line.number,
                       "This line has figures, but is not a row of an nccl-tests table.");
      return true;
    }
    const bool sized = integer_in(words[0]) && (words.size() == 1 ? line.cut : integer_in(words[1]).has_value());
    if (!in_table() || !sized || words.size() > 3) return false;
    settle_stub(EventKind::unread);
    now_.stub = Stub{std::string(line.text), Row{.line = line.number}};
    return true;
  }

  bool take_footer(const Line& line, std::string_view text, Words words) {
    const bool failed = contains(text, "FAILED");
    if (text.starts_with("Out of bounds values") && contains(text, ":")) {
      const auto wrong = value_after(words, ":").value_or(0);
      const bool spare = benchmark_ && now_.footers >= now_.processes();
      // Prose may cite a good footer again. A bad one counts even without its table.
      if (spare && wrong == 0 && !failed) return false;
      if (!benchmark_ || spare) begin(line);
      ++now_.footers;
      benchmark_->out_of_bounds(line.number, wrong, failed);
    } else if (benchmark_ && text.starts_with("Avg bus bandwidth") && contains(text, ":")) {
      now_.averaged = true;
      if (failed) benchmark_->below_threshold(line.number);
    } else {
      return false;
    }
    now_.footer_failed = now_.footer_failed || failed;
    return true;
  }

  /// Keeps the most telling message. What it means depends on whether a footer follows.
  bool take_failure(const Line& line) {
    auto failure = failure_in(line.text);
    if (!failure) return false;
    if (!running() && failure->witness == Witness::launcher) return false;
    if (!benchmark_ || (!running() && command_)) begin(line);
    if (!running()) {
      if (!now_.footer_failed)
        benchmark_->remark(line.number, "nccl-tests reported a failure after its table was complete.");
      return true;
    }
    failure->line = line.number;
    if (!now_.failure || failure->witness > now_.failure->witness) now_.failure = std::move(failure);
    return true;
  }

  void judge_ending(bool cut) {
    const auto& failure = now_.failure;
    const auto died = [&](std::string_view why) { benchmark_->note(EventKind::died, now_.line, why); };
    if (now_.starts > 1 && now_.headers > 1) {
      benchmark_->remark(
          benchmark_->transcript().line,
          fmt::format("{} processes each ran a test of their own, and nothing passed between them: "
                      "nccl-tests was probably built without MPI=1, or for another MPI than the launcher's.",
                      now_.starts));
    }
    if (failure && (!now_.complete() || failure->witness == Witness::tool ||
                    (failure->witness == Witness::trace && !now_.footer_failed))) {
      benchmark_->note(EventKind::died, failure->line, fmt::format("The run ended with \"{}\".", failure->text));
      return;
    }
    if (cut) return;
    if (now_.complete()) {
      if (now_.rows == 0) benchmark_->remark(now_.line, "The log has this run's footer, but none of its rows.");
    } else if (now_.rows == 0 || (now_.starts > 1 && now_.headers < now_.starts)) {
      died("A test was started, and printed no table.");
    } else if (now_.sweep && !now_.elided && (now_.starts > 1 ? now_.last_rows < now_.starts : !now_.at_last_size)) {
      died(fmt::format("The table stops short of the {} bytes that were asked for, and has no footer.",
                       now_.sweep->limit));
    } else {
      benchmark_->remark(now_.line, "The table has no footer.");
    }
  }

  Sink* sink_;
  Options options_;
  std::optional<Benchmark> benchmark_;
  Progress now_;
  std::optional<Op> command_;  ///< Seen since the last run began; unknown if there were several.
  bool only_in_place_ = false;
};

}  // namespace
}  // namespace nccl

constinit const Format kNcclText{
    .tool = Tool::nccl_tests,
    .parser = [](Sink& sink, const Options& options) -> std::unique_ptr<Parser> {
      return std::make_unique<nccl::TextParser>(sink, options);
    },
    .is_banner =
        [](std::string_view text) {
          return has_any_shape(text, {"#_nccl-tests version", "#_Collective test starting", "#_nThread", "nThread_9"});
        },
    .may_open =
        [](std::string_view text) {
          return text == "#" ||
                 has_any_shape(text, {"#_Using devices", "#_Rank_9", "#_out-of-place", "#_size_", "#_bytes_"});
        },
};

}  // namespace fabricvet::import
