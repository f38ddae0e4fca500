// The text and CSV of the CUDA sample bandwidthTest.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "import/common/deaths.hpp"
#include "import/common/lines/shapes.hpp"
#include "import/common/matrix.hpp"
#include "import/common/matrix_run.hpp"
#include "import/common/words.hpp"
#include "import/formats.hpp"

namespace fabricvet::import {
namespace {

struct SampleTable {
  Op op = Op::copy;
  std::int64_t line = 0;
  std::int64_t devices = 1;
  Memory memory = Memory::none;
  bool write_combined = false;
  bool accounted = false;  ///< It has a row, or an event that says why not.
  std::int64_t bytes = 0;  ///< Of its last row.
  bool left = false;       ///< Other text has followed that row.
};

/// GB/s for one of the unit that the text names. The sample's MB is 2^20 bytes.
std::optional<double> sample_unit_in(std::string_view text) {
  if (contains(text, "GB/s")) return 1.0;
  if (contains(text, "MB/s")) return 1048576 / 1e9;
  return std::nullopt;
}

std::optional<SampleTable> sample_title_in(const Line& line) {
  SampleTable table{.line = line.number};
  if (line.text.starts_with("Host to Device Bandwidth")) {
    table.op = Op::h2d;
  } else if (line.text.starts_with("Device to Host Bandwidth")) {
    table.op = Op::d2h;
  } else if (!line.text.starts_with("Device to Device Bandwidth")) {
    return std::nullopt;
  }
  const auto words = words_of(line.text);
  if (words.size() > 5 && words[5].starts_with("Device(s)")) {
    table.devices = integer_in(words[4]).value_or(0);
  } else if (words.size() > 4 && words.back() != "memory" && !line.cut) {
    return std::nullopt;
  }
  if (contains(line.text, "Page")) table.memory = Memory::pageable;
  if (contains(line.text, "Pinned")) table.memory = Memory::pinned;
  return table;
}

/// The word after a label such as "Size = ".
std::string_view csv_field(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + label.size());
  return text.substr(0, text.find_first_of(", "));
}

class BandwidthSampleParser final : public Parser {
 public:
  explicit BandwidthSampleParser(Sink& sink) : run_(sink, Tool::bandwidth_sample) {}

  bool take(const Line& line) override {
    const std::string_view text = line.text;
    if (text.empty()) return false;
    if (auto device = text.starts_with("Device ") ? numbered_device(text.substr(7)) : std::nullopt) {
      device->host = line.host;
      if (run_.is_open() && last_size_.empty()) {
        listed_.push_back(run_.list(std::move(*device)));
        return true;
      }
      if (!above_.empty() && device->number <= above_.back().number) above_.clear();
      above_.push_back(std::move(*device));
      return false;
    }
    const bool taken = take_preamble(line) || take_csv(line) || take_table(line) || take_ending(line);
    above_.clear();
    if (table_ && !taken) table_->left = true;
    return taken;
  }

  void finish() override {
    end_run();
    run_.forget();
    above_.clear();
  }

 private:
  bool take_preamble(const Line& line) {
    const std::string_view text = line.text;
    if (contains(text, "[CUDA Bandwidth Test]")) {
      begin_run(line);
      footer_due_ = true;
      return true;
    }
    if (text != "Running on..." && text != "Quick Mode" && text != "Range Mode" && text != "Shmoo Mode") return false;
    if (!run_.is_open() || !last_size_.empty()) begin_run(line);
    return true;
  }

  bool take_csv(const Line& line) {
    const std::string_view text = line.text;
    const std::string_view kind = text.substr(0, text.find(','));
    SampleTable table{.line = line.number};
    if (kind.starts_with("bandwidthTest-H2D")) {
      table.op = Op::h2d;
    } else if (kind.starts_with("bandwidthTest-D2H")) {
      table.op = Op::d2h;
    } else if (!kind.starts_with("bandwidthTest-D2D")) {
      return false;
    }
    table.memory = contains(kind, "Paged") ? Memory::pageable : Memory::pinned;
    table.write_combined = contains(kind, "WriteCombined");
    const auto rate = number_in(csv_field(text, "Bandwidth = "));
    const auto unit = sample_unit_in(text);
    const auto bytes = integer_in(csv_field(text, "Size = "));
    const auto devices = integer_in(csv_field(text, "NumDevsUsed = "));
    close_table();
    const auto last = last_size_.find(table.op);
    if (!run_.is_open() || !above_.empty() || run_.is_other_host(line.host) ||
        (bytes && devices && last != last_size_.end() && *bytes <= last->second))
      begin_run(line);
    last_size_[table.op] = bytes.value_or(0);
    if (!devices) {
      stop(line.number, "A row is cut short.");
    } else {
      table.devices = *devices;
      add_row(table, line.number, bytes.value_or(0), rate && unit ? *rate * *unit : kUnknown);
    }
    return true;
  }

  bool take_table(const Line& line) {
    const std::string_view text = line.text;
    // Without its count of devices, a title might be a poster's heading or another program's.
    const auto hint = std::exchange(hint_, std::nullopt);
    const bool is_header =
        contains(text, "Transfer Size (Bytes)") && (sample_unit_in(text) || text.starts_with("Transfer"));
    const bool is_memory = text == "PINNED Memory Transfers" || text == "PAGEABLE Memory Transfers";
    if (hint && (is_header || is_memory)) open(*hint, line);
    if (const auto title = sample_title_in(line)) {
      const bool printed = contains(text, "Device(s)") || (line.cut && run_.is_open());
      if (printed) {
        open(*title, line);
      } else {
        hint_ = title;
      }
      return printed;
    }
    if (is_header && (!table_ || table_->accounted)) {
      close_table();
      if (!run_.is_open()) begin_run(line);
      run_.note(EventKind::unread, line.number, "A table has no title, so its direction is unknown.");
      end_told_ = true;
      return true;
    }
    if (!table_) return false;
    if (is_memory) {
      if (!table_->accounted) table_->memory = text.starts_with("PINNED") ? Memory::pinned : Memory::pageable;
      return true;
    }
    const bool is_notice = text.starts_with("Write-Combined Memory Writes");
    if (is_notice) table_->write_combined = true;
    if (is_header) unit_ = sample_unit_in(text);
    return is_header || is_notice || take_row(line);
  }

  bool take_row(const Line& line) {
    if (line.text.starts_with("..") || line.text.starts_with("…")) {
      // Shmoo mode prints a long line of dots before each title.
      if (line.text.size() > 8) return true;
      run_.note(EventKind::remark, line.number, "A part of this table was left out of the log.");
      return true;
    }
    const auto words = words_of(line.text);
    const auto bytes = integer_in(words[0]);
    // Sizes only grow, so a smaller number below other text belongs to that text.
    if (!bytes || (table_->left && *bytes < table_->bytes)) return false;
    const std::string_view cell = words.size() > 1 ? words[1] : "";
    const auto rate = number_in(cell);
    const bool has_decimal = contains(cell, ".") && !cell.ends_with('.');
    if (words.size() > 2 && !(rate && has_decimal) && table_->accounted) return false;
    if (words.size() == 2 && !rate && cell != "inf" && !cell.ends_with("nan") && !contains(cell, ".")) return false;
    if (!table_->accounted && table_->memory == Memory::none && table_->op != Op::copy)
      run_.note(EventKind::remark, table_->line, "The kind of host memory is not shown, and was taken to be pinned.");
    table_->accounted = true;
    table_->bytes = *bytes;
    table_->left = false;
    if (words.size() == 1 || (rate && !has_decimal)) {
      stop(line.number, "A row is cut short.");
    } else {
      add_row(*table_, line.number, *bytes, rate && unit_ ? *rate * *unit_ : kUnknown);
    }
    return true;
  }

  bool take_ending(const Line& line) {
    const std::string_view text = line.text;
    if (!run_.is_open() && text.starts_with("CUDA error at ") && contains(text, "bandwidthTest.c")) begin_run(line);
    if (!run_.is_open()) return false;
    last_line_ = line.number;
    if (text.starts_with("Result = PASS")) {
      footer_due_ = false;
      end_run();
    } else if (text.starts_with("Result = FAIL") || text.starts_with("CUDA error") ||
               text.starts_with("cudaGetDeviceProperties returned") || tells_of_crash(text)) {
      stop(line.number, "The sample stopped: " + std::string(text));
    } else {
      return false;
    }
    return true;
  }

  void add_row(const SampleTable& table, std::int64_t line, std::int64_t bytes, double total_gbps) {
    if (bytes <= 0 || table.devices <= 0 || std::isnan(total_gbps)) {
      run_.note(EventKind::unread, line, "A row's size, rate, unit or number of devices could not be read.");
      end_told_ = true;
      return;
    }
    const int count = matrix_index(table.devices - 1) + 1;
    if (count > 1 && !std::exchange(mean_told_, true)) {
      run_.note(EventKind::remark, line,
                fmt::format("The sample adds up {} devices' rates, so each is given their mean.", count));
    }
    Figure figure;
    figure.what = {.test = Test::local, .op = table.op, .load = count > 1 ? Load::none : Load::alone, .bytes = bytes};
    if (table.op != Op::copy) {
      figure.what.memory = table.write_combined ? Memory::write_combined : Memory::pinned;
      if (table.memory == Memory::pageable) figure.what.memory = Memory::pageable;
      figure.what.test = figure.what.memory == Memory::pinned ? Test::host : Test::staging;
    }
    // A local copy's bytes are counted as read and as written.
    figure.gbps = total_gbps / count / (table.op == Op::copy ? 2 : 1);
    const double time_us = figure.gbps > 0 ? static_cast<double>(bytes) / figure.gbps / 1e3 : kUnknown;
    if (std::isfinite(time_us)) figure.time_us = time_us;
    for (int i = 0; i < count; ++i) {
      figure.src = figure.dst = std::ssize(listed_) == count ? listed_[i] : run_.index_of(i);
      run_.add(figure);
    }
  }

  void open(const SampleTable& table, const Line& line) {
    close_table();
    if (!run_.is_open() || last_size_.contains(table.op) || !above_.empty() || run_.is_other_host(line.host))
      begin_run(line);
    last_size_[table.op] = 0;
    table_ = table;
  }

  void close_table() {
    if (table_ && !table_->accounted) stop(table_->line, "A test was started and has no table.");
    table_.reset();
  }

  void stop(std::int64_t line, std::string_view text) {
    run_.note(EventKind::died, line, text);
    end_told_ = true;
  }

  void begin_run(const Line& line) {
    end_run();
    run_.begin(line.number, line.host);
    last_line_ = line.number;
    for (Device& device : above_) listed_.push_back(run_.list(std::move(device)));
    above_.clear();
  }

  void end_run() {
    if (!run_.is_open()) return;
    close_table();
    if (!end_told_ && run_.transcript().figures.empty()) {
      stop(last_line_, "The sample was started and has no table.");
    } else if (!end_told_ && footer_due_) {
      run_.note(EventKind::remark, last_line_, "The log ends before the sample's result line.");
    }
    run_.end();
    listed_.clear();
    last_size_.clear();
    unit_.reset();
    footer_due_ = end_told_ = mean_told_ = false;
  }

  NumberedRun run_;
  std::vector<Device> above_;  ///< The lines just above, which other programs print too.
  std::vector<int> listed_;
  std::map<Op, std::int64_t> last_size_;  ///< Has each direction that the run has begun.
  std::optional<SampleTable> hint_;
  std::optional<SampleTable> table_;
  std::optional<double> unit_;
  std::int64_t last_line_ = 0;
  bool footer_due_ = false;
  bool end_told_ = false;  ///< An event says already why the run is incomplete.
  bool mean_told_ = false;
};

}  // namespace

constinit const Format kBandwidthSample{
    .tool = Tool::bandwidth_sample,
    .parser = [](Sink& sink, const Options&) -> std::unique_ptr<Parser> {
      return std::make_unique<BandwidthSampleParser>(sink);
    },
    .is_banner = [](std::string_view text) { return has_any_shape(text, {"[CUDA Bandwidth Test]"}); },
    .may_open =
        [](std::string_view text) {
          return has_any_shape(text, {"Running on...", "Device_9:", "bandwidthTest-", "Host to Device Band",
                                      "Device to Host Band", "Device to Device Band"});
        },
};

}  // namespace fabricvet::import
