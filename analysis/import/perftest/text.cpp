// The text of perftest's write, read and send tools: one side's, or both sides' in turn or mixed.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "import/common/deaths.hpp"
#include "import/common/lines/shapes.hpp"
#include "import/common/words.hpp"
#include "import/formats.hpp"
#include "import/perftest/lines.hpp"
#include "import/perftest/report.hpp"
#include "model/units.hpp"

namespace fabricvet::import {
namespace perftest {
namespace {

/// `-a` doubles the size from 2 bytes to this.
constexpr std::int64_t kLastOfSweep = 8 * kMiB;

bool is_waiting(std::string_view text) { return text.starts_with("Waiting for client to connect"); }

/// How far a run has come.
struct Progress {
  int titles = 0;  ///< Two where both sides print at once.
  bool waited = false;
  bool has_settings = false;
  bool times_reads = false;
  bool ended = false;  ///< By its closing rule, or an error.
  bool failed = false;
  bool one_way_tables = false;  ///< --report-both repeats the sum's two halves.
  std::optional<Heading> heading;
  std::set<std::int64_t> sizes;
  std::array<std::string, 2> queues;  ///< The first of this side, and of the other.
  Device* addressed = nullptr;        ///< Whose address the line above had.
  std::int64_t cut_row = 0;           ///< The line of a row that is not whole, if it is the last so far.
  std::int64_t line = 0;
};

class TextParser final : public Parser {
 public:
  explicit TextParser(Sink& sink) : sink_(&sink) {}

  bool take(const Line& line) override {
    if (line.text.empty()) return false;
    const bool taken =
        take_start(line) || take_error(line) || (report_ && (take_table(line) || take_preamble(line.text)));
    if (taken) now_.line = line.number;
    if (!taken && !is_decimal(line.text.front())) take_context(line.text);
    return taken;
  }

  void finish() override {
    if (!report_) return;
    const auto died = [&](std::int64_t line, std::string_view why) {
      if (!now_.failed) report_->note(EventKind::died, line, why);
    };
    const bool by_command = report_->is_duplex() && !report_->transcript().devices[1].host.empty();
    const bool by_server = now_.titles < 2 && !by_command && (now_.waited || (now_.has_settings && !report_->sends()));
    if (now_.cut_row > 0) {
      died(now_.cut_row, "The output ends in the middle of a row.");
    } else if (now_.sizes.empty() && by_server && now_.times_reads && !now_.queues[1].empty()) {
      report_->note(EventKind::remark, now_.line, "The server of ib_read_lat prints no table: only its client does.");
    } else if (now_.sizes.empty()) {
      died(now_.line, now_.waited && now_.titles == 0 ? "The server waited for a client, and printed no table."
                                                      : "A test was started, and printed no table.");
    } else if (!now_.ended && *now_.sizes.begin() == 2 && now_.sizes.contains(4) &&
               *now_.sizes.rbegin() < kLastOfSweep) {
      died(now_.line, "The sweep stops short of 8 MiB, and has no closing rule.");
    }
    const auto& [first, second] = std::minmax(now_.queues[0], now_.queues[1]);
    if (!first.empty()) report_->transcript().connection = first + second;
    report_->end(by_server);
    report_.reset();
    now_ = {};
  }

 private:
  void begin(const Line& line) {
    finish();
    // The sink may call finish() as the run begins.
    const Report report(*sink_, line.number);
    report_ = report;
  }

  /// Gives the run what came before its title.
  void apply_context(const Line& line) {
    Transcript& run = report_->transcript();
    if (const std::optional<Command> command = std::exchange(command_, {})) {
      if (now_.titles == 0) report_->take_title(command->title, line.number);
      run.devices[0].host = command->host;
      run.on_one_host = command->server == "localhost" || command->server.starts_with("127.");
      if (!run.on_one_host) run.devices[1].host = command->server;
    }
    if (const std::optional<std::int32_t> gpu = std::exchange(gpu_, {})) {
      report_->use_gpu_memory();
      run.devices[0].number = *gpu;
    }
  }

  void take_context(std::string_view text) {
    if (std::optional<Command> command = command_of(text)) {
      // A server in the background prints its title only once the client has been started.
      if (now_.titles > 0 || now_.ended || now_.heading) finish();
      command_ = std::move(command);
    } else if (take_shape(text, "Picking device No._") || take_shape(text, "Using ROCm Device with ID:_")) {
      gpu_ = static_cast<std::int32_t>(
          std::clamp<std::int64_t>(integer_in(text.substr(0, text.find(','))).value_or(0), 0, 255));
    } else if (!gpu_ && text.starts_with("allocated GPU buffer")) {
      gpu_ = 0;
    }
  }

  bool take_start(const Line& line) {
    const bool starting = report_ && !now_.ended && !now_.heading && now_.queues[0].empty();
    if (is_waiting(line.text)) {
      if (!starting || now_.waited) begin(line);
      now_.waited = true;
    } else if (is_title(line.text)) {
      if (!starting || now_.titles > 1) begin(line);
      apply_context(line);
      report_->take_title(line.text, line.number);
      now_.times_reads = line.text == "RDMA_Read Latency Test";
      ++now_.titles;
    } else if (std::optional<Heading> heading = heading_in(line.text)) {
      if (!report_ || (now_.ended && !now_.one_way_tables)) begin(line);
      if (now_.titles == 0 && !command_)
        report_->note(EventKind::remark, line.number,
                      "The table has no title, so it is assumed to be a unidirectional send test.");
      if (now_.titles == 0) apply_context(line);
      now_.heading = std::move(heading);
    } else {
      return false;
    }
    return true;
  }

  bool take_error(const Line& line) {
    if (report_ && line.text.starts_with("VALIDATION: FAILED")) {
      report_->note(EventKind::wrong_data, line.number, "perftest found wrong data.");
      return true;
    }
    const bool running = report_ && !now_.ended;
    if (!is_own_error(line.text) && !(running && (tells_of_crash(line.text) || line.text.starts_with("^C"))))
      return false;
    if (!running && !(now_.failed && !command_)) begin(line);
    apply_context(line);
    if (!now_.failed) report_->note(EventKind::died, line.number, fmt::format("The run ended with \"{}\".", line.text));
    now_.failed = now_.ended = true;
    return true;
  }

  bool take_preamble(std::string_view text) {
    if (now_.heading || now_.titles == 0) return false;
    Device* const addressed = std::exchange(now_.addressed, nullptr);
    const bool local = text.starts_with("local address:");
    if (local || text.starts_with("remote address:")) {
      const auto all = words_of(text.substr(std::min(text.find("LID"), text.size())));
      const std::string queue = all.size() < 6 ? "?" : fmt::format("{} {} {} ", all[1], all[3], all[5]);
      // Where both sides print, each has the other's address as well.
      if (!now_.queues.at(local ? 0 : 1).empty() || (!local && queue == now_.queues[0])) return true;
      now_.queues.at(local ? 0 : 1) = queue;
      now_.addressed = &report_->transcript().devices[local ? 0 : 1];
      now_.addressed->address = lid_in(text);
      return true;
    }
    if (take_shape(text, "GID:_")) {
      if (addressed != nullptr && addressed->address.empty()) addressed->address = name_of_gid(text);
      return true;
    }
    const auto settings = settings_in(text);
    for (const auto& [name, value] : settings) {
      report_->take_setting(name, value);
      now_.has_settings = now_.has_settings || name == "Mtu";
    }
    return !settings.empty() && !command_of(text);
  }

  bool take_table(const Line& line) {
    if (!now_.heading) return false;
    if (line.text.starts_with("Local results") || line.text.starts_with("Remote results"))
      return now_.one_way_tables = true;
    if (is_dashes(line.text)) {
      settle_cut_row();
      now_.ended = now_.ended || !now_.sizes.empty();
      return true;
    }
    const auto row = words_of(line.text);
    const std::optional<std::int64_t> size = integer_in(row.front());
    const std::vector<std::string>& columns = now_.heading->columns;
    if (!size || (now_.ended && row.size() != columns.size()) || (row.size() > 1 && !is_decimal(row[1].front())))
      return false;
    settle_cut_row();
    const bool is_new = now_.sizes.insert(*size).second;
    if (now_.one_way_tables || (now_.titles > 1 && !is_new)) return true;
    Cells cells{{"unit", now_.heading->unit}};
    for (std::size_t i = 0; i < std::min(row.size(), columns.size()); ++i) cells.emplace(columns[i], row[i]);
    if (row.size() < columns.size() || (line.cut && !has_two_decimals(row.back()))) {
      now_.cut_row = line.number;
    } else if (row.size() > columns.size() || !report_->add_row(cells)) {
      if (line.cut) now_.cut_row = line.number;
      if (!line.cut)
        report_->note(EventKind::unread, line.number,
                      "This row's figures do not match its columns, or do not agree with each other.");
    }
    return true;
  }

  void settle_cut_row() {
    if (const std::int64_t line = std::exchange(now_.cut_row, 0); line > 0)
      report_->note(EventKind::unread, line, "This row is incomplete.");
  }

  Sink* sink_;
  std::optional<Report> report_;
  Progress now_;
  std::optional<Command> command_;  ///< Seen since the last title, as is the next.
  std::optional<std::int32_t> gpu_;
};

}  // namespace
}  // namespace perftest

constinit const Format kPerftestText{
    .tool = Tool::perftest,
    .parser = [](Sink& sink, const Options&) -> std::unique_ptr<Parser> {
      return std::make_unique<perftest::TextParser>(sink);
    },
    .is_banner = perftest::is_title,
    .may_open =
        [](std::string_view text) {
          return has_any_shape(text, {"* Waiting for client", "#bytes_#iterations", "initializing CUDA"}) ||
                 perftest::command_of(text) || perftest::is_own_error(text);
        },
};

}  // namespace fabricvet::import
