// The text of the CUDA sample p2pBandwidthLatencyTest. The GPU of a row does the work.

#include <algorithm>
#include <cmath>
#include <set>

#include "import/common/deaths.hpp"
#include "import/common/lines/shapes.hpp"
#include "import/common/matrix.hpp"
#include "import/common/matrix_run.hpp"
#include "import/common/words.hpp"
#include "import/formats.hpp"

namespace fabricvet::import {
namespace {

struct P2pTitle {
  enum class Kind : std::uint8_t { connectivity, one_way, two_way, latency };
  Kind kind = Kind::connectivity;
  bool enabled = false;
  bool reads = false;

  auto operator<=>(const P2pTitle&) const = default;
};

/// The table that a line speaks of, be it the sample's title or a poster's words.
std::optional<P2pTitle> p2p_title_in(std::string_view text) {
  if (contains(text, "P2P Connectivity Matrix")) return P2pTitle{};
  const bool enabled = contains(text, "P2P=Enabled");
  if (enabled == contains(text, "P2P=Disabled")) return std::nullopt;
  P2pTitle title{.enabled = enabled, .reads = contains(text, "P2P Reads")};
  if (contains(text, "Unidirectional")) {
    title.kind = P2pTitle::Kind::one_way;
  } else if (contains(text, "Bidirectional")) {
    title.kind = P2pTitle::Kind::two_way;
  } else if (contains(text, "Latency")) {
    title.kind = P2pTitle::Kind::latency;
  } else {
    return std::nullopt;
  }
  return title;
}

bool begins_as_p2p_title(std::string_view text) {
  return text.starts_with("Unidirectional P2P=") || text.starts_with("Bidirectional P2P=") || text.starts_with("P2P=");
}

bool has_p2p_title_end(std::string_view text) {
  return contains(text, "Matrix (GB/s)") || contains(text, "Matrix (us)");
}

bool is_printed_p2p_title(std::string_view text) {
  return text == "P2P Connectivity Matrix" || (begins_as_p2p_title(text) && has_p2p_title_end(text));
}

bool is_p2p_command(std::string_view text) {
  if (!contains(text, "p2pBandwidthLatencyTest")) return false;
  const auto words = words_of(text);
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!words[i].ends_with("p2pBandwidthLatencyTest")) continue;
    if (i + 1 < words.size() && !contains("-|>2", words[i + 1].substr(0, 1))) continue;
    if (i == 0 || contains(words[i], "/") || words[i - 1].ends_with('$') || words[i - 1].ends_with('#')) return true;
  }
  return false;
}

/// The word after a label such as "pciBusID:".
std::string_view p2p_field(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + label.size());
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  return text.substr(0, text.find_first_of(", "));
}

class P2pSampleParser final : public Parser {
 public:
  explicit P2pSampleParser(Sink& sink) : run_(sink, Tool::p2p_sample) {}

  bool take(const Line& line) override {
    const std::string_view text = line.text;
    if (text.empty()) return false;
    if (hint_ && MatrixReader::is_part(text)) open(*hint_, line);
    if (hint_ && --hint_reach_ == 0) hint_.reset();
    if (std::all_of(text.begin(), text.end(), [](char c) { return is_decimal(c) || c == ' ' || c == '.'; })) {
      if (run_.is_open()) last_line_ = line.number;
      return take_table(line);
    }
    if (is_p2p_command(text) && !tells_of_crash(text)) {
      end_run();
      next_sm_ = contains(text, "-sm_copy");
      return false;
    }
    if (const auto title = p2p_title_in(text)) {
      if (is_printed_p2p_title(text)) {
        open(*title, line);
        return true;
      }
      hint_ = title;
      // A heading that quotes the whole title may have a sentence or two below it.
      hint_reach_ = has_p2p_title_end(text) ? 3 : 1;
    }
    return take_preamble(line) || take_ending(line) || take_table(line);
  }

  void finish() override {
    end_run();
    run_.forget();
    hint_.reset();
  }

 private:
  bool take_preamble(const Line& line) {
    const std::string_view text = line.text;
    if (contains(text, "[P2P (Peer-to-Peer) GPU Bandwidth Latency Test]")) {
      begin_run(line);
      footer_due_ = true;
      return true;
    }
    if (text.starts_with("Device:") && contains(text, ", pciBusID")) {
      const auto number = integer_in(p2p_field(text, "Device:"));
      if (!number || *number < 0) return false;
      if (!run_.is_open() || !titles_.empty() || (*number == 0 && !run_.transcript().devices.empty())) begin_run(line);
      std::string_view model = text.substr(0, text.find(", pciBusID"));
      model.remove_prefix(std::min(model.size(), model.find(", ")));
      model.remove_prefix(std::min<std::size_t>(model.size(), 2));
      run_.list({.host = std::string(line.host),
                 .number = matrix_index(*number),
                 .model = std::string(model),
                 .pci = pci_address_of(p2p_field(text, "pciDomainID:"), p2p_field(text, "pciBusID:"),
                                       p2p_field(text, "pciDeviceID:"))});
      return true;
    }
    if (text.starts_with("Device=") && contains(text, " Access Peer Device=")) {
      const auto from = integer_in(p2p_field(text, "Device="));
      const auto to = integer_in(p2p_field(text, "Peer Device="));
      if (!from || !to || *from < 0 || *to < 0) return false;
      if (!run_.is_open() || !titles_.empty()) begin_run(line);
      set_access(*from, *to, !contains(text, "CANNOT"));
      return true;
    }
    return false;
  }

  bool take_ending(const Line& line) {
    const std::string_view text = line.text;
    // The sample counts its devices before it prints its banner, so on a sick node this line is all there is.
    if (!run_.is_open() && contains(text, "Cuda failure") && contains(text, "p2pBandwidthLatencyTest."))
      begin_run(line);
    if (!run_.is_open()) return false;
    last_line_ = line.number;
    if (contains(text, "Cuda failure") || text.starts_with("CUDA error") || tells_of_crash(text)) {
      run_.note(EventKind::died, line.number, "The sample stopped: " + std::string(text));
    } else if (line.cut && begins_as_p2p_title(text)) {
      run_.note(EventKind::died, line.number, "The log ends inside a table's title.");
    } else if (text.starts_with("Two or more GPUs") || text.starts_with("Waiving test")) {
      run_.note(EventKind::remark, line.number, "The sample found no pair of GPUs to test.");
    } else if (contains(text, "The CUDA Samples are not meant")) {
      footer_due_ = false;
      end_run();
      return true;
    } else {
      return false;
    }
    end_told_ = true;
    return true;
  }

  bool take_table(const Line& line) {
    if (reader_ && reader_->begins_another(line.text)) {
      const bool cpu_follows = title_ && title_->kind == P2pTitle::Kind::latency && !gpu_times_ && !on_cpu_ &&
                               !line.text.starts_with("GPU") && !line.text.starts_with("D");
      if (cpu_follows) {
        gpu_times_ = reader_->matrix();
        on_cpu_ = true;
      } else {
        close_table();
      }
      reader_.emplace(line.number);
    } else if (!reader_ && line.text.starts_with("D\\D")) {
      if (!run_.is_open()) begin_run(line);
      reader_.emplace(line.number);
    }
    if (!reader_ || !reader_->take(line)) return false;
    if (line.text.starts_with("CPU")) on_cpu_ = true;
    return true;
  }

  void open(P2pTitle title, const Line& line) {
    hint_.reset();
    const bool flags = title.kind == P2pTitle::Kind::connectivity;
    close_table();
    if (!run_.is_open() || titles_.contains(title) || (flags && !titles_.empty()) || run_.is_other_host(line.host))
      begin_run(line);
    titles_.insert(title);
    title_ = title;
    reader_.emplace(line.number, flags ? MatrixReader::Cells::flags : MatrixReader::Cells::figures);
  }

  void close_table() {
    if (!reader_) return;
    const Matrix& last = reader_->matrix();
    if (!title_ || (on_cpu_ && !gpu_times_)) {
      run_.note(EventKind::unread, last.line,
                title_ ? "A CPU latency table has no GPU table above it."
                       : "A table has no title, so what it measures is unknown.");
      end_told_ = true;
    } else {
      if (gpu_times_) report(*gpu_times_);
      report(last);
      convert(*title_, gpu_times_ ? *gpu_times_ : last, gpu_times_ ? &last : nullptr);
    }
    reader_.reset();
    title_.reset();
    gpu_times_.reset();
    on_cpu_ = false;
  }

  void report(const Matrix& matrix) {
    if (!report_matrix(matrix, Matrix::Shape::square, 0, run_.sink(), run_.transcript())) end_told_ = true;
  }

  static double cell_at(const Matrix* matrix, int label, int column) {
    if (matrix == nullptr) return kUnknown;
    const auto row = std::ranges::lower_bound(matrix->rows, label, {}, &Matrix::Row::label);
    const auto at = std::ranges::lower_bound(matrix->columns, column);
    if (row == matrix->rows.end() || row->label != label || at == matrix->columns.end() || *at != column)
      return kUnknown;
    return row->cells[at - matrix->columns.begin()];
  }

  void convert(const P2pTitle& title, const Matrix& matrix, const Matrix* cpu_times) {
    for (const int column : matrix.columns) run_.index_of(column);
    for (const Matrix::Row& row : matrix.rows) {
      for (std::size_t i = 0; i < row.cells.size(); ++i) {
        const int column = matrix.columns[i];
        if (std::isnan(row.cells[i])) continue;
        if (title.kind == P2pTitle::Kind::connectivity) {
          set_access(row.label, column, row.cells[i] != 0);
        } else {
          Figure figure = figure_of_cell(title, run_.index_of(row.label), run_.index_of(column), row.cells[i]);
          figure.enqueue_us = cell_at(cpu_times, row.label, column);
          run_.add(figure);
        }
      }
    }
  }

  static Figure figure_of_cell(const P2pTitle& title, int row, int column, double cell) {
    const bool local = row == column;
    Figure figure{.src = title.reads ? column : row, .dst = title.reads ? row : column};
    figure.what = {.test = local ? Test::local : Test::p2p,
                   .load = Load::alone,
                   .duplex = title.kind == P2pTitle::Kind::two_way,
                   .bytes = -1};
    if (!local) {
      figure.what.initiator = title.reads ? Initiator::dst : Initiator::src;
      figure.what.route = title.enabled ? Route::direct : Route::staged;
    }
    if (title.kind == P2pTitle::Kind::latency) {
      figure.what.test = Test::latency;
      figure.time_us = cell;
    } else {
      // The sample counts a local copy's bytes as read and as written, and adds the two directions.
      figure.gbps = cell / (local ? 2 : 1) / (figure.what.duplex ? 2 : 1);
    }
    return figure;
  }

  void set_access(std::int64_t from, std::int64_t to, bool can) {
    const std::pair pair{run_.index_of(from), run_.index_of(to)};
    if (from != to) run_.transcript().peer_access[pair] = can;
  }

  void begin_run(const Line& line) {
    end_run();
    run_.begin(line.number, line.host);
    sm_ = std::exchange(next_sm_, false);
    last_line_ = line.number;
  }

  void end_run() {
    if (!run_.is_open()) return;
    close_table();
    Transcript& run = run_.transcript();
    if (footer_due_ && !end_told_) {
      // Broken peer access hangs the sample at its first direct copy.
      const auto is_direct = [](const Figure& figure) { return figure.what.route == Route::direct; };
      if (run.figures.empty()) {
        run_.note(EventKind::died, last_line_, "The sample was started and has no table of figures.");
      } else if (run.devices.size() > 1 && std::none_of(run.figures.begin(), run.figures.end(), is_direct)) {
        run_.note(EventKind::died, last_line_, "The log ends before the first table with P2P=Enabled.");
      } else {
        run_.note(EventKind::remark, last_line_, "The log ends before the sample's closing note.");
      }
    }
    run_.end();
    // Only now is it known which pairs have access. The others fall back to the copy call, through the host.
    for (Figure& figure : run.figures) {
      if (figure.what.route != Route::direct) continue;
      const bool reads = figure.what.initiator == Initiator::dst;
      const auto access = run.peer_access.find({reads ? figure.dst : figure.src, reads ? figure.src : figure.dst});
      if (access != run.peer_access.end() && !access->second) {
        figure.what.route = Route::staged;
      } else if (sm_) {
        figure.what.engine = Engine::sm;
      }
    }
    titles_.clear();
    footer_due_ = end_told_ = false;
  }

  NumberedRun run_;
  std::set<P2pTitle> titles_;
  std::optional<P2pTitle> hint_;  ///< From a line above, which is a title only if a table follows it.
  int hint_reach_ = 0;            ///< Within this many lines.
  std::optional<P2pTitle> title_;
  std::optional<MatrixReader> reader_;
  std::optional<Matrix> gpu_times_;  ///< Kept while the CPU matrix below it is read.
  std::int64_t last_line_ = 0;
  bool on_cpu_ = false;
  bool footer_due_ = false;
  bool end_told_ = false;  ///< An event says already why the run is incomplete.
  bool sm_ = false;
  bool next_sm_ = false;
};

}  // namespace

constinit const Format kP2pSample{
    .tool = Tool::p2p_sample,
    .parser = [](Sink& sink, const Options&) -> std::unique_ptr<Parser> {
      return std::make_unique<P2pSampleParser>(sink);
    },
    .is_banner = [](std::string_view text) { return has_any_shape(text, {"[P2P (Peer-to-Peer)"}); },
    .may_open =
        [](std::string_view text) {
          return has_any_shape(
              text, {"Device:_9,", "Device=9", "P2P Connectivity", "P2P=", "Unidirectional P2P", "Bidirectional P2P"});
        },
};

}  // namespace fabricvet::import
