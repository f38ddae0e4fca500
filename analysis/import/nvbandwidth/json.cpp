// nvbandwidth's JSON, read as a stream of events so that a cut file keeps its whole test cases.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "import/common/json_events.hpp"
#include "import/common/words.hpp"
#include "import/formats.hpp"
#include "import/nvbandwidth/figures.hpp"

namespace fabricvet::import {
namespace {

struct NvJsonCase {
  std::string name;
  std::string status;
  std::string error;
  std::vector<std::vector<double>> rows;
  std::optional<double> sum;
  bool bad_cell = false;
};

struct NvJsonRun {
  bool ours = false;
  std::string version;
  std::string git_version;
  std::string error;
  std::vector<std::string> devices;
  std::vector<NvJsonCase> cases;
};

class NvJsonEvents final : public JsonEvents {
 public:
  explicit NvJsonEvents(NvJsonRun& run) : run_(run) {}

  bool null() override { return scalar("null"); }
  bool parse_error(std::size_t, const std::string&, const nlohmann::json::exception&) override { return false; }

  bool key(string_t& name) override {
    if (depth_ == 1) {
      inside_ = name == "nvbandwidth";
      run_.ours = run_.ours || inside_;
    }
    if (depth_ == 2) section_ = name;
    if (depth_ == kCaseDepth) field_ = name;
    return true;
  }
  bool start_object(std::size_t) override {
    if (++depth_ == kCaseDepth) case_ = {};
    return true;
  }
  bool end_object() override {
    if (depth_-- == kCaseDepth && in_cases()) run_.cases.push_back(std::exchange(case_, {}));
    return true;
  }
  bool start_array(std::size_t) override {
    if (++depth_ == kCaseDepth + 2 && in_matrix()) {
      matrix_index(std::ssize(case_.rows) / 3);
      case_.rows.emplace_back();
    }
    return true;
  }
  bool end_array() override {
    --depth_;
    return true;
  }

 private:
  static constexpr std::size_t kCaseDepth = 4;

  [[nodiscard]] bool in_cases() const { return inside_ && section_ == "testcases"; }
  [[nodiscard]] bool in_matrix() const { return in_cases() && field_ == "bandwidth_matrix"; }

  bool scalar(std::string_view text) override {
    if (!inside_) return true;
    if (depth_ == 2) {
      if (section_ == "version") run_.version = text.substr(0, 40);
      if (section_ == "git_version") run_.git_version = text.substr(0, 40);
      if (section_ == "error") run_.error = text;
    } else if (depth_ == 3 && section_ == "GPU Device list") {
      matrix_index(std::ssize(run_.devices));
      run_.devices.emplace_back(text);
    } else if (depth_ == kCaseDepth && in_cases()) {
      if (field_ == "name") case_.name = text.substr(0, 100);
      if (field_ == "status") case_.status = text.substr(0, 40);
      if (field_ == "error") case_.error = text;
      if (field_ == "sum") case_.sum = number_in(text);
    } else if (depth_ > kCaseDepth && in_matrix()) {
      const auto number = number_in(text);
      if (depth_ != kCaseDepth + 2 || case_.rows.empty() || (!number && text != "N/A")) case_.bad_cell = true;
      if (case_.rows.empty()) return true;
      matrix_index(std::ssize(case_.rows.back()));
      case_.rows.back().push_back(number.value_or(kUnknown));
    }
    return true;
  }

  NvJsonRun& run_;
  NvJsonCase case_;
  std::size_t depth_ = 0;
  bool inside_ = false;
  std::string section_;
  std::string field_;
};

/// Nothing if the rows differ in length. A bidirectional pair test has its three matrices one below the other.
std::optional<NvbandwidthTest> nv_test_of(const NvJsonCase& read, std::int64_t line) {
  const std::size_t width = read.rows.empty() ? 0 : read.rows.front().size();
  if (std::ranges::any_of(read.rows, [&](const auto& row) { return row.size() != width || row.empty(); }))
    return std::nullopt;
  const auto kind = nvbandwidth_kind(read.name);
  const bool bisect = kind && kind->layout == NvbandwidthKind::Layout::bisect;
  const bool pairs = kind && kind->layout == NvbandwidthKind::Layout::pairs;
  const bool stacked = pairs && kind->what.duplex && read.rows.size() > width;
  if (pairs && read.rows.size() > (stacked ? 3 : 1) * width) return std::nullopt;
  const std::size_t height = stacked ? width : read.rows.size();

  NvbandwidthTest test{.name = read.name};
  std::size_t next = 0;
  do {
    NvbandwidthTable table{.matrix = {.line = line, .columns = std::vector<int>(width)}};
    if (stacked) table.part = static_cast<NvbandwidthHalf>(test.tables.size() + 1);
    std::iota(table.matrix.columns.begin(), table.matrix.columns.end(), 0);
    for (std::size_t i = 0; i < height && next < read.rows.size(); ++i) {
      // The JSON drops the labels of bisect's rows: each rank is paired with the one half the job away.
      table.matrix.rows.push_back({.label = matrix_index(static_cast<std::int64_t>(i)),
                                   .peer = bisect ? static_cast<int>((i + height / 2) % height) : -1,
                                   .cells = read.rows[next++]});
    }
    test.tables.push_back(std::move(table));
  } while (next < read.rows.size());
  test.tables.back().sum = read.sum;
  return test;
}

void note_nv_error(std::string_view error, std::int64_t line, const NumberedRun& run) {
  if (is_pattern_mismatch(error)) {
    run.note(EventKind::wrong_data, line, "nvbandwidth found wrong data after a copy.");
  } else if (!error.empty()) {
    run.note(EventKind::died, line, fmt::format("nvbandwidth stopped: {}", error.substr(0, error.find('\n'))));
  }
}

void list_nv_device(std::string_view text, NumberedRun& run) {
  std::string_view host;
  if (const std::size_t at = text.rfind(": ("); at != std::string_view::npos && text.ends_with(')')) {
    host = text.substr(at + 3, text.size() - at - 4);
    text = text.substr(0, at);
  }
  if (auto device = numbered_device(text)) {
    device->host = host;
    run.list(std::move(*device));
  }
}

bool read_nvbandwidth_json(std::string_view text, std::int64_t line, Sink& sink, const Options& /*options*/) {
  if (!contains(text, "\"nvbandwidth\"")) return false;
  NvJsonRun read;
  NvJsonEvents events(read);
  const bool whole = nlohmann::json::sax_parse(text, &events, nlohmann::json::input_format_t::json, false);
  if (!read.ours) return false;

  NumberedRun run(sink, Tool::nvbandwidth);
  run.begin(line, {});
  run.transcript().version = read.version.empty() ? read.git_version : read.version;
  for (const std::string& device : read.devices) list_nv_device(device, run);
  note_nv_error(read.error, line, run);
  std::int64_t waived = 0;
  for (const NvJsonCase& each : read.cases) {
    note_nv_error(each.error, line, run);
    if (each.status == "Waived") {
      ++waived;
      continue;
    }
    if (each.status != "Passed") {
      run.note(EventKind::died, line, fmt::format("{} did not finish: its status is \"{}\".", each.name, each.status));
      if (each.rows.empty()) continue;
    }
    auto test = nv_test_of(each, line);
    if (each.bad_cell || !test) {
      run.note(EventKind::unread, line, fmt::format("The matrix of {} is not a full table of numbers.", each.name));
      if (!test) continue;
      test->tables.back().sum.reset();
    }
    add_nvbandwidth_test(*test, {}, run);
  }
  note_waived_tests(waived, line, run);
  if (!whole) {
    run.note(EventKind::died, line, "The JSON is cut short or damaged; the whole test cases before that were read.");
  } else if (read.cases.empty() && read.error.empty()) {
    run.note(EventKind::died, line, "nvbandwidth was started and ran no test.");
  }
  run.end();
  return true;
}

}  // namespace

constinit const Format kNvbandwidthJson{.tool = Tool::nvbandwidth, .read_json = read_nvbandwidth_json};

}  // namespace fabricvet::import
