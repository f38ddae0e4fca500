// The point-to-point tests of the OSU micro-benchmarks. Their MB is 10^6 bytes.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "import/common/command_line.hpp"
#include "import/common/deaths.hpp"
#include "import/common/lines/shapes.hpp"
#include "import/common/words.hpp"
#include "import/formats.hpp"
#include "model/units.hpp"

namespace fabricvet::import {
namespace osu {
namespace {

/// Where a sweep ends by default.
constexpr std::int64_t kLastSize = 4 * kMiB;
constexpr std::int64_t kMostPairs = 1 << 20;

bool is_title(std::string_view text) { return has_any_shape(text, {"#_OSU_", "OSU MPI"}) && contains(text, " Test"); }

/// Nothing for a test that is not between two ranks by send and receive.
std::optional<Case> case_of(std::string_view title) {
  title = title.substr(0, title.find(" Test"));
  title.remove_prefix(std::min(title.size(), title.find("OSU ") + 4));
  if (!has_any_shape(title, {"MPI ", "MPI-"})) return std::nullopt;
  std::string name(trim(title.substr(std::min(title.size(), title.find(' ')))));
  if (const std::size_t at = name.find("Persistent"); at != std::string::npos) name = trim(name.erase(at, 11));
  Case what{.test = Test::net,
            .engine = Engine::mpi,
            .load = Load::alone,
            .duplex = name.starts_with("Bi-Directional Bandwidth")};
  if (name == "Latency" || (name.starts_with("Multi") && name.ends_with(" Latency"))) {
    what.op = Op::pingpong;
  } else if (name != "Bandwidth" && !what.duplex && !name.starts_with("Multiple Bandwidth")) {
    return std::nullopt;
  }
  if (name.starts_with("Multi")) what.load = Load::together;
  return what;
}

/// The different hosts of "a:1,b:1" or "node[01,05]". A longer range gives three.
std::vector<std::string> hosts_in(std::string_view list) {
  const std::size_t open = list.find('[');
  const bool ranged = open != std::string_view::npos && list.ends_with(']');
  std::vector<std::string> hosts;
  for (const std::string_view each : split(ranged ? list.substr(open + 1, list.size() - open - 2) : list, ',')) {
    const auto ends = ranged ? split(each, '-') : std::vector{each.substr(0, each.find(':'))};
    if (ends.size() > 1 && integer_in(ends[1]).value_or(0) - 1 != integer_in(ends[0])) return {"", "", ""};
    for (const std::string_view end : ends) {
      const std::string host = std::string(list.substr(0, ranged ? open : 0)).append(end);
      if (lone_name(host).empty() || hosts.size() > 2) return {"", "", ""};
      if (std::find(hosts.begin(), hosts.end(), host) == hosts.end()) hosts.push_back(host);
    }
  }
  return hosts;
}

/// What the command line tells of a run.
struct Command {
  std::vector<std::string> hosts;
  bool on_one_host = false;
  bool on_gpus = false;
};

std::optional<Command> command_of(std::string_view text) {
  const auto line = command_in(
      text, [](std::string_view name) { return name.starts_with("osu_") && name.find_first_of(".:") == name.npos; });
  if (!line) return std::nullopt;
  Command command{.on_gpus = std::count(line->arguments.begin(), line->arguments.end(), "D") > 0};
  std::string_view before;
  bool by_srun = false;
  for (const std::string_view word : line->launcher) {
    constexpr auto kHostOptions = words("-H", "-host", "--host", "-hosts", "--hosts", "-w", "--nodelist");
    const std::size_t equals = word.starts_with("--") ? word.find('=') : std::string_view::npos;
    const std::string_view option = equals == std::string_view::npos ? before : word.substr(0, equals);
    const std::string_view value = word.substr(equals + 1);
    if (std::find(kHostOptions.begin(), kHostOptions.end(), option) != kHostOptions.end())
      command.hosts = hosts_in(value);
    by_srun = by_srun || word.ends_with("srun");
    if (by_srun && (word == "-N1" || ((option == "-N" || option == "--nodes") && value == "1")))
      command.on_one_host = true;
    before = word;
  }
  if (command.hosts.size() == 1 && !by_srun) command.on_one_host = true;
  if (command.hosts.size() > 2) command.hosts.clear();
  return command;
}

class TextParser final : public Parser {
 public:
  explicit TextParser(Sink& sink) : sink_(&sink) {}

  bool take(const Line& line) override {
    if (line.text.empty()) return false;
    const bool taken = take_heading(line) || (run_ != nullptr && (take_row(line) || take_crash(line)));
    if (taken) line_ = line.number;
    if (taken || is_decimal(line.text.front())) return taken;
    std::optional<Command> command = command_of(line.text);
    if (command || last_size_ >= kLastSize) finish();
    if (command) command_ = std::move(command);
    return false;
  }

  void finish() override {
    if (run_ != nullptr && !run_->foreign && !died_) {
      if (last_size_ < 0) sink_->note(*run_, EventKind::died, line_, "A test was started, and printed no table.");
      if (last_size_ >= 0 && last_size_ < kLastSize)
        sink_->note(*run_, EventKind::remark, line_,
                    "The sweep ends below the usual 4 MiB, and the tool prints no footer that would show why.");
    }
    run_ = nullptr;
    died_ = false;
    columns_ = 0;
    last_size_ = -1;
  }

 private:
  void begin(const Line& line, const std::optional<Case>& what) {
    finish();
    run_ = &sink_->begin(Tool::osu, line.number);
    run_->foreign = !what;
    what_ = what.value_or(Case{});
    const Command command = std::exchange(command_, {}).value_or(Command{});
    run_->devices.resize(2);
    for (std::size_t i = 0; i < command.hosts.size(); ++i) run_->devices[i].host = command.hosts[i];
    run_->on_one_host = command.on_one_host;
    what_.memory = command.on_gpus ? Memory::device : Memory::pageable;
  }

  bool take_heading(const Line& line) {
    std::string_view text = line.text;
    if (is_title(text)) {
      begin(line, case_of(text));
      if (const std::size_t at = text.find(" Test v"); at != std::string_view::npos)
        run_->version = text.substr(at + 7, 20);
      if (run_->foreign)
        sink_->note(*run_, EventKind::remark, line.number,
                    "This OSU test is not read, only those of point-to-point bandwidth and latency.");
      return true;
    }
    const bool marked = take_shape(text, "#_");
    if (text.starts_with("Size ") && (contains(text, "MB/s") || contains(text, "Latency"))) {
      if (run_ == nullptr) {
        // The collectives' tables have an average.
        if (!marked || contains(text, "Avg")) return false;
        begin(line, case_of(contains(text, "Latency")    ? "OSU MPI Latency"
                            : contains(text, "Messages") ? "OSU MPI Multiple Bandwidth"
                                                         : "OSU MPI Bandwidth"));
        sink_->note(*run_, EventKind::remark, line.number,
                    "The table has no title, so it is assumed to be unidirectional.");
      }
      columns_ = contains(text, "Messages") || contains(text, "Validation") ? 3 : 2;
      return true;
    }
    if (run_ == nullptr || !marked || columns_ > 0) return false;
    if (contains(text, "Buffer on DEVICE") || contains(text, "Buffer on MANAGED")) what_.memory = Memory::device;
    if (take_shape(text, "[_pairs:_"))
      what_.threads = static_cast<std::int32_t>(
          std::clamp<std::int64_t>(integer_in(text.substr(0, text.find(' '))).value_or(1), 1, kMostPairs));
    return true;
  }

  bool take_row(const Line& line) {
    const auto row = words_of(line.text);
    const std::int64_t size = integer_in(row.front()).value_or(-1);
    if (size < 0 || (row.size() > 1 && !is_decimal(row[1].front()) && row[1] != "inf" && !row[1].ends_with("nan")))
      return false;
    if (run_->foreign) return true;
    last_size_ = size;
    const std::optional<double> value = row.size() > 1 ? number_in(row[1]) : std::nullopt;
    const bool is_short = row.size() < std::max<std::size_t>(columns_, 2);
    if (line.cut && (is_short || !(has_two_decimals(row.back()) || row.back() == "Pass" || row.back() == "Fail"))) {
      sink_->note(*run_, EventKind::died, line.number, "The output ends in the middle of a row.");
      died_ = true;
    } else if (is_short || !value) {
      sink_->note(*run_, EventKind::unread, line.number, "This row's cells do not match the columns of an OSU table.");
    } else {
      add(size, *value, row.back());
    }
    return true;
  }

  void add(std::int64_t size, double value, std::string_view check) {
    Figure figure{.what = what_, .wrong_bytes = check == "Fail" ? 1 : check == "Pass" ? 0 : -1};
    figure.what.bytes = size;
    if (is_latency(what_)) {
      figure.time_us = value;
    } else {
      // The duplex test prints the sum of both ways.
      figure.gbps = value / 1e3 / (what_.duplex ? 2 : 1);
      const double time_us = static_cast<double>(size) * std::max(what_.threads, 1) / figure.gbps / 1e3;
      if (std::isfinite(time_us)) figure.time_us = time_us;
    }
    for (figure.src = 0; figure.src < (what_.duplex ? 2 : 1); ++figure.src) {
      figure.dst = 1 - figure.src;
      sink_->add(*run_, figure);
    }
  }

  bool take_crash(const Line& line) {
    if (line.text.starts_with("DATA VALIDATION ERROR")) {
      sink_->note(*run_, EventKind::wrong_data, line.number, "OSU found wrong data.");
      return true;
    }
    const std::string_view complaint = last_size_ < kLastSize ? complaint_in(line.text) : "";
    if (complaint.empty() || run_->foreign) return false;
    if (!std::exchange(died_, true))
      sink_->note(*run_, EventKind::died, line.number, fmt::format("The run ended with \"{}\".", complaint));
    return true;
  }

  Sink* sink_;
  Transcript* run_ = nullptr;
  Case what_;
  std::optional<Command> command_;  ///< Seen since the last run began.
  std::size_t columns_ = 0;         ///< The fewest that a row has.
  std::int64_t last_size_ = -1;
  std::int64_t line_ = 0;
  bool died_ = false;
};

}  // namespace
}  // namespace osu

constinit const Format kOsuText{
    .tool = Tool::osu,
    .parser = [](Sink& sink, const Options&) -> std::unique_ptr<Parser> {
      return std::make_unique<osu::TextParser>(sink);
    },
    .is_banner = osu::is_title,
    .may_open = [](std::string_view text) { return osu::command_of(text).has_value(); },
};

}  // namespace fabricvet::import
