#include "import/nvbandwidth/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "import/common/words.hpp"

namespace fabricvet::import {
namespace {

void each_cell(const Matrix& matrix, auto&& visit) {
  for (const Matrix::Row& row : matrix.rows) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) visit(row, matrix.columns[i], row.cells[i]);
  }
}

/// Newer versions measure each pair once, and print the result in both matrices.
bool are_mirrored(const Matrix& a, const Matrix& b) {
  const std::size_t size = a.columns.size();
  if (a.columns != b.columns || a.rows.size() != size || b.rows.size() != size) return false;
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) {
      const double x = a.rows[i].cells[j];
      const double y = b.rows[j].cells[i];
      if (x != y && !(std::isnan(x) && std::isnan(y))) return false;
    }
  }
  return true;
}

class NvbandwidthConversion {
 public:
  NvbandwidthConversion(const NvbandwidthTest& test, const NvbandwidthKind& kind, const std::map<int, int>& ranks,
                        NumberedRun& run)
      : test_(test),
        kind_(kind),
        ranks_(ranks),
        run_(run),
        release_(nvbandwidth_release(run.transcript().version)),
        line_(test.tables.front().matrix.line) {}

  void convert() {
    if (!check_tables()) return;
    if (kind_.layout == Layout::pairs && kind_.what.op == Op::chase && release_ >= 5 && release_ <= 7) {
      run_.note(EventKind::remark, line_,
                fmt::format("The figures of {} were left out: this version measures host memory in it.", test_.name));
      return;
    }
    if (kind_.multinode && ranks_.empty())
      run_.note(EventKind::remark, line_, "The log lists no processes, so the ranks were taken as one node's GPUs.");
    const Matrix& matrix = test_.tables.front().matrix;
    if (kind_.layout != Layout::bisect) {
      for (const int column : matrix.columns) device(column);
    }
    switch (kind_.layout) {
      case Layout::each:
        each_cell(matrix, [&](const auto&, int column, double cell) { add(device(column), device(column), cell); });
        break;
      case Layout::pairs: add_pairs(); break;
      case Layout::fan: add_fan(matrix); break;
      case Layout::bisect:
        // The copy is issued with its two ends swapped, so the data of "a->b" goes from b to a.
        each_cell(matrix, [&](const auto& row, int, double cell) { add(device(row.peer), device(row.label), cell); });
        break;
    }
  }

 private:
  using Layout = NvbandwidthKind::Layout;
  using Half = NvbandwidthHalf;

  [[nodiscard]] bool has_layout(const Matrix& matrix) const {
    const bool bisect = kind_.layout == Layout::bisect;
    if (kind_.multinode && !ranks_.empty()) {
      bool known = true;
      each_cell(matrix, [&](const Matrix::Row& row, int column, double) {
        known = known && ranks_.contains(row.label) && ranks_.contains(bisect ? row.peer : column);
      });
      if (!known) return false;
    }
    return std::ranges::all_of(matrix.rows, [&](const Matrix::Row& row) {
      if (bisect) return row.peer >= 0 && row.cells.size() == 1;
      return row.peer < 0 && (kind_.layout == Layout::pairs || row.label == 0);
    });
  }

  /// False if the tables cannot be those of this test.
  bool check_tables() {
    Matrix::Shape shape = kind_.layout == Layout::pairs ? Matrix::Shape::square : Matrix::Shape::one_row;
    if (kind_.layout == Layout::bisect) shape = Matrix::Shape::one_column;
    bool usable = true;
    for (const NvbandwidthTable& table : test_.tables) {
      const bool whole = report_matrix(table.matrix, shape, ranks_.size(), run_.sink(), run_.transcript());
      if (!has_layout(table.matrix)) {
        run_.note(EventKind::unread, table.matrix.line,
                  fmt::format("The table's rows and columns are not those of {} on these GPUs.", test_.name));
        usable = false;
      } else if (whole && table.sum) {
        check_sum(table.matrix, *table.sum);
      }
    }
    return usable;
  }

  void check_sum(const Matrix& matrix, double printed) {
    double sum = 0;
    double rounding = 0.0051;
    each_cell(matrix, [&](const auto&, int, double cell) {
      if (std::isnan(cell)) return;
      sum += cell;
      rounding += 0.005;
    });
    if (std::abs(sum - printed) <= rounding + 1e-5 * printed) return;
    run_.note(EventKind::unread, matrix.line,
              fmt::format("The cells of {} add up to {:.2f}, but its SUM is {:.2f}.", test_.name, sum, printed));
  }

  [[nodiscard]] const Matrix* find(Half part) const {
    const auto table = std::ranges::find(test_.tables, part, &NvbandwidthTable::part);
    return table == test_.tables.end() || table->matrix.rows.empty() ? nullptr : &table->matrix;
  }

  void add_pairs() {
    const bool writes = kind_.what.initiator == Initiator::src;
    const Matrix* first = find(Half::first);
    const Matrix* second = find(Half::second);
    const Matrix* only = find(Half::only);
    if (first == nullptr && kind_.what.duplex && release_ >= 6) first = std::exchange(only, nullptr);
    const bool first_from_row = writes && kind_.multinode;
    if (first != nullptr) add_square(*first, first_from_row, 1);
    if (second != nullptr && (first == nullptr || !are_mirrored(*first, *second)))
      add_square(*second, !first_from_row, 1);
    if (first != nullptr || second != nullptr) {
      if (first == nullptr || second == nullptr)
        run_.note(EventKind::remark, line_, fmt::format("The log has only one of {}'s two directions.", test_.name));
    } else if (only != nullptr) {
      // Up to v0.5 the SM tests print the sum of both directions, and the CE tests one of them.
      add_square(*only, writes, kind_.what.duplex && kind_.what.engine == Engine::sm ? 2 : 1);
    } else if (const Matrix* total = find(Half::total)) {
      add_square(*total, writes, 2);
    }
  }

  void add_square(const Matrix& matrix, bool from_row, int directions) {
    // Builds from before "N/A" show it on their diagonal, whatever they call themselves.
    bool zero_is_unmeasured = release_ == 1;
    each_cell(matrix, [&](const Matrix::Row& row, int column, double cell) {
      zero_is_unmeasured = zero_is_unmeasured || (row.label == column && cell == 0);
    });
    const auto measured = [&](double cell) { return !std::isnan(cell) && (cell > 0 || !zero_is_unmeasured); };
    each_cell(matrix, [&](const Matrix::Row& row, int column, double cell) {
      const int worker = device(row.label);
      const int peer = device(column);
      if (worker == peer) return;
      if (!kind_.multinode && !matrix.elided) run_.transcript().peer_access.try_emplace({worker, peer}, measured(cell));
      if (measured(cell)) add(from_row ? worker : peer, from_row ? peer : worker, cell / directions);
    });
  }

  void add_fan(const Matrix& matrix) {
    // From v0.5 to v0.8 the SM read tests run their kernels on the source.
    if (kind_.what.engine == Engine::sm && !kind_.multinode && release_ >= 5 && release_ <= 8)
      kind_.what.initiator = Initiator::src;
    const Transcript& run = run_.transcript();
    std::vector<int> all;
    if (kind_.multinode && !ranks_.empty()) {
      for (const auto& [rank, index] : ranks_) all.push_back(index);
    } else if (!matrix.columns.empty()) {
      const std::string host = run.devices[device(matrix.columns.front())].host;
      for (int i = 0; i < std::ssize(run.devices); ++i) {
        if (run.devices[i].host == host) all.push_back(i);
      }
    }
    each_cell(matrix, [&](const auto&, int column, double total) {
      if (std::isnan(total)) return;
      const int hub = device(column);
      std::vector<int> peers = all;
      std::erase_if(peers, [&](int peer) {
        const auto access = run.peer_access.find({hub, peer});
        return peer == hub || (!kind_.multinode && access != run.peer_access.end() && !access->second);
      });
      if (peers.empty() && total > 0) {
        run_.note(EventKind::unread, line_, fmt::format("{} has a total for a GPU with no known peers.", test_.name));
      }
      const bool inward = kind_.what.load == Load::fan_in;
      for (const int peer : peers)
        add(inward ? peer : hub, inward ? hub : peer, total / static_cast<double>(peers.size()));
    });
  }

  int device(int number) { return kind_.multinode && !ranks_.empty() ? lookup(number) : run_.index_of(number); }

  /// -1 for a column that no row has a cell in, since has_layout has seen all others.
  [[nodiscard]] int lookup(int rank) const {
    const auto found = ranks_.find(rank);
    return found == ranks_.end() ? -1 : found->second;
  }

  void add(int src, int dst, double cell) {
    if (std::isnan(cell) || (cell == 0 && release_ == 1) || (src == dst && kind_.layout != Layout::each)) return;
    Figure figure{.what = kind_.what, .src = src, .dst = dst};
    if (figure.what.test == Test::latency) {
      figure.time_us = cell / 1000;
    } else {
      figure.gbps = cell;
      const std::vector<Device>& devices = run_.transcript().devices;
      if (devices[src].host != devices[dst].host) figure.what.test = Test::rack;
    }
    run_.add(figure);
  }

  const NvbandwidthTest& test_;
  NvbandwidthKind kind_;
  const std::map<int, int>& ranks_;
  NumberedRun& run_;
  int release_;
  std::int64_t line_;
};

}  // namespace

void add_nvbandwidth_test(const NvbandwidthTest& test, const std::map<int, int>& ranks, NumberedRun& run) {
  const Matrix& matrix = test.tables.front().matrix;
  if (const auto kind = nvbandwidth_kind(test.name)) {
    NvbandwidthConversion(test, *kind, ranks, run).convert();
  } else if (matrix.rows.empty() && matrix.faults.empty()) {
    report_matrix(matrix, Matrix::Shape::one_row, 0, run.sink(), run.transcript());
  } else if (test.name.empty()) {
    run.note(EventKind::unread, matrix.line,
             "A table has no Running or SUM line, and no title that says which test it is of.");
  } else {
    report_matrix(matrix, Matrix::Shape::one_row, 0, run.sink(), run.transcript());
    run.note(EventKind::remark, matrix.line,
             fmt::format("The figures of {} were left out: fabricvet has no such test.", test.name));
  }
}

void note_waived_tests(std::int64_t count, std::int64_t line, const NumberedRun& run) {
  if (count > 0)
    run.note(EventKind::remark, line, fmt::format("nvbandwidth waived {} test{}.", count, count == 1 ? "" : "s"));
}

bool is_pattern_mismatch(std::string_view text) { return contains(text, "Invalid value when checking the pattern"); }

}  // namespace fabricvet::import
