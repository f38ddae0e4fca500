// The file that nccl-tests writes with -J. It is read as a stream, because a run that dies leaves it unfinished.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "import/common/json_events.hpp"
#include "import/common/words.hpp"
#include "import/formats.hpp"
#include "import/nccl_tests/benchmark.hpp"

namespace fabricvet::import {
namespace nccl {
namespace {

/// The scalars under one object as text, by paths such as "in_place.time".
class Record {
 public:
  void set(const std::string& path, std::string_view value) { values_.try_emplace(path, value); }
  [[nodiscard]] bool has(const std::string& path) const { return values_.contains(path); }
  [[nodiscard]] std::string_view text(const std::string& path) const {
    const auto found = values_.find(path);
    return found == values_.end() ? std::string_view{} : trim(found->second);
  }
  [[nodiscard]] std::int64_t integer(const std::string& path) const { return integer_in(text(path)).value_or(-1); }

 private:
  std::map<std::string, std::string> values_;
};

/// Nothing if a figure is missing or is no number.
std::optional<Timing> timing_of(const Record& result, const std::string& placement, bool cpu_time) {
  const auto time = printed_in(result.text(placement + (cpu_time ? ".cpu_time" : ".time")));
  const auto algbw = printed_in(result.text(placement + ".alg_bw"));
  const auto busbw = printed_in(result.text(placement + ".bus_bw"));
  const auto wrong = result.text(placement + ".nwrong");
  const auto check = printed_in(wrong);
  if (!time || !algbw || !busbw || (!check && !wrong.empty())) return std::nullopt;
  return Timing{*time, *algbw, *busbw, check, placement == "in_place"};
}

/// A result that is not `whole` keeps the placements that reach their last field.
std::optional<Row> row_of(const Record& result, bool whole) {
  const auto type = type_in(result.text("type"));
  Row row{.size = result.integer("size"), .count = result.integer("count"), .root = result.integer("root")};
  if (!type || row.size < 0 || row.count < 0) return std::nullopt;
  row.type = *type;
  row.redop = named<RedOp>(result.text("redop")).value_or(RedOp::none);
  row.cpu_time = result.has("out_of_place.cpu_time") || result.has("in_place.cpu_time");
  for (const std::string placement : {"out_of_place", "in_place"}) {
    if (!result.has(placement + (whole ? ".{" : ".}"))) continue;
    const auto timing = timing_of(result, placement, row.cpu_time);
    if (!timing) return std::nullopt;
    row.timing.at(row.placements++) = *timing;
  }
  return row.placements > 0 ? std::optional(row) : std::nullopt;
}

/// Takes the parser's events. An object's opening and closing are recorded as the fields "{" and "}".
class Collector final : public JsonEvents {
 public:
  Record top;   ///< Of an array, the first element.
  Record item;  ///< The device or result that is being read.
  std::vector<Record> devices;
  std::deque<Row> rows;
  std::int64_t unread = 0;
  std::size_t error_at = 0;

  bool null() override { return scalar(""); }
  bool start_array(std::size_t /*size*/) override { return true; }
  bool end_array() override { return true; }

  bool key(string_t& name) override {
    keys_.back() = name.substr(0, kLongestKey);
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    keys_.emplace_back("{");
    return keys_.size() <= kDeepest && scalar("");
  }

  bool end_object() override {
    keys_.back() = "}";
    scalar("");
    if (item_depth() > 0 && keys_.size() == item_depth() + 1) end_item();
    keys_.pop_back();
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    error_at = position;
    return false;
  }

 private:
  static constexpr std::size_t kDeepest = 16;
  static constexpr std::size_t kLongestKey = 32;

  /// How many keys lead to the open device or result, or 0.
  [[nodiscard]] std::size_t item_depth() const {
    if (keys_.size() > 1 && keys_[0] == "results") return 1;
    return keys_.size() > 2 && keys_[0] == "config" && keys_[1] == "devices" ? 2 : 0;
  }

  bool scalar(std::string_view text) override {
    // The environment may hold secrets.
    if (keys_.empty() || keys_[0] == "env") return true;
    const auto depth = item_depth();
    if (keys_.size() > depth + 2) return true;
    std::string path = keys_[depth];
    if (keys_.size() == depth + 2) path.append(".").append(keys_.back());
    (depth > 0 ? item : top).set(path, text);
    return true;
  }

  void end_item() {
    if (keys_[0] == "config") {
      // One past the limit is enough to be refused.
      if (std::ssize(devices) <= kMaxRanks) devices.push_back(std::move(item));
    } else if (const auto row = row_of(item, true)) {
      rows.push_back(*row);
    } else {
      ++unread;
    }
    item = {};
  }

  std::vector<std::string> keys_;  ///< The latest of each open object.
};

/// Each entry is a process and its first GPU. Its others have the next numbers.
void add_devices(Benchmark& benchmark, const Collector& file) {
  const auto factor = [&](const char* path) {
    return std::clamp<std::int64_t>(file.top.integer(path), 1, kMaxRanks + 1);
  };
  const auto gpus = factor("config.ngpus") * factor("config.nthreads");
  std::int64_t rank = 0;
  for (const Record& process : file.devices) {
    const auto first = std::clamp<std::int64_t>(process.integer("device"), 0, kMaxRanks);
    for (std::int64_t i = 0; i < gpus; ++i) {
      benchmark.add_device(rank++, process.integer("group"),
                           {.host = std::string(process.text("hostname").substr(0, 255)),
                            .number = static_cast<std::int32_t>(first + i),
                            .model = std::string(process.text("device_info").substr(0, 255))},
                           i == 0 ? process.text("device_hex") : "");
    }
  }
}

}  // namespace
}  // namespace nccl

namespace {

bool read_nccl_tests_json(std::string_view text, std::int64_t line, Sink& sink, const Options& options) {
  nccl::Collector file;
  const bool whole =
      nlohmann::json::sax_parse(text.begin(), text.end(), &file, nlohmann::json::input_format_t::json, false);
  const auto& top = file.top;
  const auto op = nccl::collective_of_program(top.text("args"));
  if (!top.has("config.minimum_bytes") &&
      !(top.has("start_time") && (op || (top.has("args") && top.has("nccl_version")))))
    return false;

  nccl::Benchmark benchmark(sink, options, line);
  benchmark.settings = {
      .named = op, .graph = top.integer("config.graph") > 0, .validated = top.integer("config.validation") != 0};
  nccl::add_devices(benchmark, file);
  if (const auto half = nccl::row_of(file.item, false)) file.rows.push_back(*half);
  for (nccl::Row& row : file.rows) {
    row.line = line;
    benchmark.add_row(row);
  }
  benchmark.end();

  if (file.unread > 0)
    benchmark.note(EventKind::unread, line,
                   fmt::format("{} of the results lack a figure, or have one that is not a number.", file.unread));
  benchmark.out_of_bounds(line, top.integer("out_of_bounds.count"), top.text("out_of_bounds.okay") == "false");
  if (top.text("average_bus_bandwidth.okay") == "false" || top.text("average_bus_bandwidith.okay") == "false")
    benchmark.below_threshold(line);
  if (const auto error = top.text("errors"); !error.empty())
    benchmark.remark(line, fmt::format("NCCL's last error was \"{}\".", error));

  const auto read = text.substr(0, file.error_at);
  const auto last_line = line + std::count(read.begin(), read.end(), '\n');
  if (!whole && file.error_at < text.size()) {
    benchmark.note(EventKind::unread, last_line, "The JSON is malformed here, and the rest of it was not read.");
  } else if (!whole && !top.has("out_of_bounds.}")) {
    benchmark.note(EventKind::died, last_line, "The JSON ends before the run did.");
  } else if (file.rows.empty() && file.unread == 0) {
    benchmark.note(EventKind::died, line, "A test was started, and gave no results.");
  } else if (!top.has("out_of_bounds.}")) {
    benchmark.remark(line, "The results have no summary.");
  }
  return true;
}

}  // namespace

constinit const Format kNcclJson{.tool = Tool::nccl_tests, .read_json = read_nccl_tests_json};

}  // namespace fabricvet::import
