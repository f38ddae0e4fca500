#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "import/common/parser.hpp"
#include "import/nccl_tests/identity.hpp"

namespace fabricvet::import::nccl {

/// What a run says of itself before its table.
struct Settings {
  std::optional<Op> named;      ///< By the tool.
  std::optional<Op> commanded;  ///< By a command line above, which may have been another run's.
  bool graph = false;
  bool validated = true;
};

/// One run of nccl-tests, from text or JSON. It holds a table's rows until all are known, since only together do they
/// tell the collective and its ranks, and then gives the sink their figures.
class Benchmark {
 public:
  Benchmark(Sink& sink, const Options& options, std::int64_t line);

  Settings settings;

  [[nodiscard]] Transcript& transcript() { return *run_; }
  void note(EventKind kind, std::int64_t line, std::string_view text);
  /// A remark that is made once, however often it applies.
  void remark(std::int64_t line, const std::string& text);

  /// `address` is a PCI address without its function, or a bus number. Throws UsageError past the limit on ranks.
  void add_device(std::int64_t rank, std::int64_t group, Device device, std::string_view address);
  /// The size of the group that prints, by the device list; -1 without one.
  [[nodiscard]] std::int64_t listed_ranks() const;
  void add_row(const Row& row);
  /// The footer's count of failed checks.
  void out_of_bounds(std::int64_t line, std::int64_t count, bool failed);
  void below_threshold(std::int64_t line);
  /// Throws UsageError if the columns contradict the collective that the user gave.
  void end_table();
  void end();

 private:
  struct Seat {
    Device device;
    std::int64_t group = 0;
  };

  Op collective(const Evidence& evidence, std::int64_t line);
  void add_figures(const Row& row, const Evidence& evidence, Op op, std::int64_t ranks);

  Sink* sink_;
  Options options_;
  Transcript* run_;
  std::map<std::int64_t, Seat> seats_;  ///< By rank.
  /// The same by host, and the host of each rank 0: there are several where each process ran alone.
  std::map<std::string, std::map<std::int64_t, Device>> on_host_;
  std::vector<std::string> processes_;
  std::map<std::int64_t, std::int64_t> group_sizes_;
  std::deque<Row> rows_;
  std::set<std::string> remarked_;
  bool seats_clash_ = false;    ///< Two GPUs claim one rank.
  bool seats_missing_ = false;  ///< The figures are of other ranks than are listed.
};

}  // namespace fabricvet::import::nccl
