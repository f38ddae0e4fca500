// nvbandwidth's text. A table is named by the SUM line below it, the Running line above it or its title, in that order.

#include <algorithm>
#include <set>

#include "import/common/deaths.hpp"
#include "import/common/lines/shapes.hpp"
#include "import/common/words.hpp"
#include "import/formats.hpp"
#include "import/nvbandwidth/figures.hpp"

namespace fabricvet::import {
namespace {

bool is_nv_key(std::string_view word) {
  return word.size() < 100 && contains(word, "_") &&
         word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

bool has_three_tables(std::string_view name) {
  return contains(name, "device_to_device") && contains(name, "bidirectional");
}

/// NAME from "VERB NAME.", or from the earliest builds' "VERB benchmark NAME.".
std::string_view nv_name_after(std::string_view verb, std::string_view text) {
  if (!text.starts_with(verb)) return {};
  text.remove_prefix(verb.size());
  if (text.starts_with("benchmark ")) text.remove_prefix(10);
  if (text.ends_with('.')) text.remove_suffix(1);
  return is_nv_key(text) ? text : std::string_view{};
}

bool is_nv_error(std::string_view text) {
  return contains(text, "ASSERT in expression") || text.starts_with("NVML_ERROR: [") ||
         text.starts_with("[CUDA_ERROR_") || text.starts_with("[cudaError") ||
         (contains(text, "] ") && contains(text, " in expression ")) || text.starts_with("ERROR: Testcase ");
}

class NvbandwidthParser final : public Parser {
 public:
  explicit NvbandwidthParser(Sink& sink) : run_(sink, Tool::nvbandwidth) {}

  bool take(const Line& line) override {
    if (line.text.empty()) return false;
    if (take_device(line)) return in_banner_;
    const bool taken =
        take_banner(line) || take_trouble(line) || take_heading(line) || take_sum(line) || take_row(line);
    above_.clear();
    constexpr std::string_view kHostLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._";
    const bool is_host = in_banner_ && line.text.size() < 256 && !line.text.starts_with('.') &&
                         !line.text.starts_with('-') &&
                         line.text.find_first_not_of(kHostLetters) == std::string_view::npos;
    host_above_ = is_host ? line.text : "";
    return taken;
  }

  void finish() override {
    end_run();
    run_.forget();
    above_.clear();
  }

 private:
  using Half = NvbandwidthHalf;

  /// Other programs print such lines too, so outside a banner they wait for a line that is nvbandwidth's alone.
  bool take_device(const Line& line) {
    if (!line.text.starts_with("Device ")) return false;
    auto device = numbered_device(line.text.substr(7));
    if (!device) return false;
    device->host = host_above_.empty() ? line.host : host_above_;
    if (in_banner_) {
      run_.list(std::move(*device));
      started_ = true;
    } else {
      if (!above_.empty() && device->number <= above_.back().number) above_.clear();
      above_.push_back(std::move(*device));
    }
    return true;
  }

  bool take_banner(const Line& line) {
    const std::string_view text = line.text;
    constexpr std::string_view kBanner = "nvbandwidth Version:";
    if (const std::size_t at = text.find(kBanner); at != std::string_view::npos) {
      begin_run(line);
      const auto words = words_of(text.substr(at + kBanner.size()));
      if (!words.empty()) run_.transcript().version = words[0].substr(0, 40);
      in_banner_ = true;
      return true;
    }
    if (in_banner_ && text.starts_with("CUDA Runtime Version:")) {
      started_ = true;
      return true;
    }
    // "Process 3 (HOST): device 1: NAME (ADDRESS)"
    const std::size_t open = text.find(" (");
    const std::size_t close = text.find("): device ");
    if (!text.starts_with("Process ") || close == std::string_view::npos || open > close || open < 8) return false;
    const auto words = words_of(text.substr(8, open - 8));
    const std::int64_t rank = words.size() == 1 ? integer_in(words[0]).value_or(-1) : -1;
    auto device = numbered_device(text.substr(close + 10));
    if (rank < 0 || rank >= 65536 || !device) return false;
    if (!in_banner_ || ranks_.contains(static_cast<int>(rank))) begin_run(line);
    in_banner_ = started_ = true;
    device->host = text.substr(open + 2, close - open - 2);
    ranks_[static_cast<int>(rank)] = run_.list(std::move(*device));
    return true;
  }

  bool take_trouble(const Line& line) {
    const std::string_view text = line.text;
    if (is_pattern_mismatch(text)) {
      if (!run_.is_open()) begin_run(line);
      run_.note(EventKind::wrong_data, line.number,
                "nvbandwidth found wrong data after a copy" + (running_.empty() ? "" : " in " + running_) + ".");
    } else if (is_nv_error(text) && (run_.is_open() || contains(text, " in expression "))) {
      if (!run_.is_open()) begin_run(line);
      run_.note(EventKind::died, line.number, "nvbandwidth stopped: " + std::string(text));
    } else if (run_.is_open() && tells_of_crash(text)) {
      run_.note(EventKind::died, line.number, "nvbandwidth stopped: " + std::string(text));
    } else if (run_.is_open() && line.cut && text.starts_with("Running ") && !text.ends_with('.') &&
               !contains(text.substr(8), " ")) {
      run_.note(EventKind::died, line.number, "A test was started and has no table.");
    } else if (run_.is_open() && (text.starts_with("Waived:") || !nv_name_after("Waiving ", text).empty())) {
      if (waived_++ == 0) waived_line_ = line.number;
      // A test may give up after it has announced itself.
      if (reader_ && !reader_->has_rows() && title_.empty() && test_.tables.empty()) {
        reader_.reset();
        running_.clear();
      }
    } else {
      return false;
    }
    has_outcome_ = true;
    return true;
  }

  bool take_heading(const Line& line) {
    if (const std::string_view name = nv_name_after("Running ", line.text); !name.empty()) {
      const bool ours = nvbandwidth_kind(name) || name.starts_with("multinode_") || name.ends_with("_ce") ||
                        name.ends_with("_sm") || name.ends_with("_tma");
      if (!ours && (!run_.is_open() || !line.text.ends_with('.'))) return false;
      close_table();
      close_test();
      enter(line);
      if (names_.contains(name)) begin_again(line.number);
      running_ = name;
      reader_.emplace(line.number);
      return true;
    }
    if (!is_nvbandwidth_title(line.text)) return false;
    if (reader_ && (reader_->has_rows() || !title_.empty() || running_.empty())) close_table();
    enter(line);
    title_ = line.text;
    reader_.emplace(line.number);
    return true;
  }

  bool take_sum(const Line& line) {
    const bool perf = line.text.starts_with("&&&& PERF ");
    if (!perf && !line.text.starts_with("SUM ")) return false;
    const auto words = words_of(line.text.substr(perf ? 10 : 4));
    if (words.empty() || !is_nv_key(words[0])) return false;
    std::string_view key = words[0];
    const Half part = strip_nvbandwidth_half(key);
    if (!run_.is_open() && !nvbandwidth_kind(key)) return false;
    if (!run_.is_open()) begin_run(line);
    if (words.size() == 1) {  // The key itself may be cut.
      close_table();
    } else if (reader_ && (reader_->has_rows() || reader_->matrix().elided)) {
      const bool whole = words[1].size() > 3 && words[1][words[1].size() - 3] == '.';
      close_table(key, part, whole || !line.cut ? number_in(words[1]) : std::nullopt);
    } else {
      reader_.reset();
      title_.clear();
      running_.clear();
      run_.note(EventKind::unread, line.number, "The SUM of " + std::string(key) + " has no table above it.");
      has_outcome_ = true;
    }
    return true;
  }

  bool take_row(const Line& line) {
    if (!run_.is_open() || line.text.starts_with('D') || line.text.starts_with('G') || line.text.starts_with('C'))
      return false;
    if (reader_ && reader_->begins_another(line.text)) close_table();
    if (!reader_ && line.cut && line.text.starts_with("memcpy ")) {
      run_.note(EventKind::died, line.number, "The log ends inside a table's title.");
      return true;
    }
    if (!reader_ && MatrixReader::stands_alone(line.text)) {
      reader_.emplace(line.number);
      untitled_ = true;
    }
    return reader_ && reader_->take(line);
  }

  void close_table(std::string_view key = {}, Half part = Half::only, std::optional<double> sum = {}) {
    const std::string title = std::exchange(title_, {});
    const bool untitled = std::exchange(untitled_, false) && title.empty();
    const std::optional<MatrixReader> reader = std::exchange(reader_, std::nullopt);
    if (!reader || (untitled && !reader->has_rows())) return;
    NvbandwidthTable table{reader->matrix(), part == Half::only ? nvbandwidth_half_in(title) : part, sum};

    const bool may_continue = has_three_tables(test_.name) && (key.empty() || key == test_.name);
    if (may_continue && untitled && key.empty() && test_.tables.back().part != Half::total) {
      if (test_.tables.back().part == Half::only) test_.tables.back().part = Half::first;
      table.part = test_.tables.back().part == Half::first ? Half::second : Half::total;
    }
    const std::string running = std::exchange(running_, {});
    if (may_continue && table.part > test_.tables.back().part && table.part != Half::first) {
      test_.tables.push_back(std::move(table));
      return;
    }
    close_test();
    std::string name = key.empty() ? running : std::string(key);
    const bool guessed = name.empty();
    if (guessed) name = nvbandwidth_name_for(title);
    if (names_.contains(name)) begin_again(table.matrix.line);
    if (guessed && !name.empty() && reader->has_rows())
      run_.note(EventKind::remark, table.matrix.line, "By its title alone, this table was taken as " + name + ".");
    test_.name = std::move(name);
    test_.tables.push_back(std::move(table));
  }

  void close_test() {
    const NvbandwidthTest test = std::exchange(test_, {});
    if (test.tables.empty()) return;
    if (nvbandwidth_kind(test.name) && names_.size() < 1000) names_.insert(test.name);
    add_nvbandwidth_test(test, ranks_, run_);
    has_outcome_ = true;
  }

  void enter(const Line& line) {
    if (!run_.is_open() || !above_.empty() || (line.host != line_host_ && !line.host.empty() && !names_.empty()))
      begin_run(line);
    line_host_ = line.host;
    in_banner_ = untitled_ = false;
  }

  void begin_run(const Line& line) {
    end_run();
    run_.begin(line.number, line.host);
    for (Device& device : above_) run_.list(std::move(device));
    above_.clear();
  }

  /// For a test that the run has already had. Its tables are still to be read as that version prints them.
  void begin_again(std::int64_t line) {
    const std::string version = run_.transcript().version;
    std::map<int, int> ranks = ranks_;
    if (ranks.size() > kMatrixGpus) ranks.clear();
    const std::vector<Device> devices = ranks.empty() ? std::vector<Device>{} : run_.transcript().devices;
    end_run();
    run_.begin(line, line_host_);
    run_.transcript().version = version;
    for (const Device& device : devices) run_.list(device);
    ranks_ = std::move(ranks);
  }

  void end_run() {
    if (!run_.is_open()) return;
    close_table();
    close_test();
    note_waived_tests(std::exchange(waived_, 0), waived_line_, run_);
    if (!has_outcome_) {
      run_.note(started_ ? EventKind::died : EventKind::remark, run_.transcript().line,
                "nvbandwidth was started and ran no test.");
    }
    run_.end();
    ranks_.clear();
    names_.clear();
    running_.clear();
    in_banner_ = started_ = has_outcome_ = false;
  }

  NumberedRun run_;
  std::map<int, int> ranks_;
  std::set<std::string, std::less<>> names_;  ///< Of the run's tests so far.
  std::vector<Device> above_;
  std::string host_above_;
  std::string line_host_;
  std::string running_;
  std::string title_;
  std::optional<MatrixReader> reader_;
  NvbandwidthTest test_;  ///< Its finished tables.
  std::int64_t waived_ = 0;
  std::int64_t waived_line_ = 0;
  bool untitled_ = false;  ///< The reader was opened by a line of numbers.
  bool in_banner_ = false;
  bool started_ = false;  ///< It got further than a run that only prints its help.
  bool has_outcome_ = false;
};

}  // namespace

constinit const Format kNvbandwidthText{
    .tool = Tool::nvbandwidth,
    .parser = [](Sink& sink, const Options&) -> std::unique_ptr<Parser> {
      return std::make_unique<NvbandwidthParser>(sink);
    },
    .is_banner = [](std::string_view text) { return has_any_shape(text, {"nvbandwidth Version"}); },
    .may_open =
        [](std::string_view text) {
          return has_any_shape(text, {"memcpy CE ", "memcpy SM ", "Device_9:"}) ||
                 (text.starts_with("Running ") && text.ends_with('.') && contains(text, "_"));
        },
};

}  // namespace fabricvet::import
