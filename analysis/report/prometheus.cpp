#include "report/prometheus.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <ostream>

#include "compare/compare.hpp"
#include "model/columns.hpp"
#include "report/part_rates.hpp"

namespace fabricvet::report {
namespace {

/// One byte that is not UTF-8 would have Prometheus drop the whole file.
std::string as_valid_utf8(const std::string& text) {
  if (std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; })) return text;
  const std::string quoted = nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return nlohmann::json::parse(quoted).get<std::string>();
}

/// `,name="value"`, or nothing where there is no value, which to Prometheus is the same as an empty label.
std::string metric_label(std::string_view name, const auto& value) {
  const std::string cell = as_valid_utf8(as_cell(value));
  if (cell.empty()) return "";
  std::string text = fmt::format(",{}=\"", name);
  for (const char c : cell) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text += '"';
}

/// Writes gauges one after the other, since the format wants the series of each together.
class Gauges {
 public:
  Gauges(Source source, std::ostream& out) : source_(source), out_(&out) {}

  void begin(std::string_view name, std::string_view help) {
    name_ = fmt::format("fabricvet_{}", name);
    header_ = fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", name_, help);
  }

  void put(std::string_view labels, double value) {
    if (!std::isfinite(value)) return;
    *out_ << header_ << fmt::format("{}{{source=\"{}\"{}}} {:.12g}\n", name_, name_of(source_), labels, value);
    header_.clear();
  }

  void put_counts(const std::map<std::string, double>& by_labels) {
    for (const auto& [labels, count] : by_labels) put(labels, count);
  }

 private:
  Source source_;
  std::ostream* out_;
  std::string name_;
  std::string header_;  ///< Empty once written.
};

/// What the rows of one case on one part come to: they differ in round and attempt, which are not labels.
struct MetricSeries {
  std::int32_t attempt = -1;
  double gbps = kUnknown;
  double busbw_gbps = kUnknown;
  double time_us = kUnknown;
  double p99_us = kUnknown;
  double slowdown = kUnknown;
};

void absorb_row(MetricSeries& series, const Measurement& row) {
  if (row.task.attempt < series.attempt) return;
  if (row.task.attempt > series.attempt) series = {.attempt = row.task.attempt};
  series.gbps = std::fmin(series.gbps, row.gbps);
  series.busbw_gbps = std::fmin(series.busbw_gbps, row.busbw_gbps);
  series.time_us = std::fmax(series.time_us, row.time_us);
  series.p99_us = std::fmax(series.p99_us, row.p99_us);
  series.slowdown = std::fmax(series.slowdown, row.slowdown);
}

std::string task_labels(const Inventory& inventory, const Task& task) {
  std::string labels;
  const auto add = [&](const char* name, const auto& value, const char*) {
    if constexpr (std::is_same_v<std::decay_t<decltype(value)>, bool>) {
      if (!value) return;
    }
    labels += metric_label(name, value);
  };
  const Ends ends = ends_of(inventory, task);
  Case::fields(task.what, add);
  Ends::fields(ends, add);
  if (task.src_port >= 0) {
    labels += metric_label("src_nic", inventory.nics[task.src_port].name) +
              metric_label("dst_nic", inventory.nics[task.dst_port].name);
  }
  return labels += metric_label("group", task.group) + metric_label("first_node", task.first_node);
}

std::string finding_labels(const Finding& finding) {
  std::string labels = metric_label("severity", finding.severity) + metric_label("code", finding.code) +
                       metric_label("part", finding.part) + metric_label("switch", finding.leaf);
  if (finding.part != PartKind::pair || finding.nodes.size() != 2 || finding.gpus.size() != 2) {
    return labels + metric_label("node", fmt::to_string(fmt::join(finding.nodes, ","))) +
           metric_label("gpu", fmt::to_string(fmt::join(finding.gpus, ",")));
  }
  return labels + metric_label("node", finding.nodes[0]) + metric_label("gpu", finding.gpus[0]) +
         metric_label("peer_node", finding.nodes[1]) + metric_label("peer_gpu", finding.gpus[1]);
}

void put_verdict_gauges(const Verdict& verdict, Gauges& gauges) {
  gauges.begin("verdict", "1 for the verdict that the run got, 0 for the others.");
  for (const Decision decision : all_values<Decision>()) {
    gauges.put(metric_label("verdict", decision), decision == verdict.decision ? 1 : 0);
  }

  std::map<std::string, double> counts;
  for (const Severity severity : all_values<Severity>()) counts[metric_label("severity", severity)] = 0;
  for (const Finding& finding : verdict.findings) ++counts[metric_label("severity", finding.severity)];
  gauges.begin("findings", "Findings of each severity.");
  gauges.put_counts(counts);

  counts.clear();
  for (const Finding& finding : verdict.findings) ++counts[finding_labels(finding)];
  gauges.begin("part_findings", "Findings with this code on this part.");
  gauges.put_counts(counts);

  counts.clear();
  for (const std::string& node : verdict.exclude) counts[metric_label("node", node)] = 1;
  gauges.begin("node_excluded", "1 for a node with a failure inside it.");
  gauges.put_counts(counts);

  counts.clear();
  for (const Requirement& requirement : verdict.requirements) {
    for (const Compliance status : all_values<Compliance>())
      counts[metric_label("status", status)] += status == requirement.status ? 1 : 0;
  }
  gauges.begin("requirements", "Requirements of the criteria by their status.");
  gauges.put_counts(counts);

  const Coverage& coverage = verdict.coverage;
  gauges.begin("tasks", "Planned tasks by what became of them. The unjudged are among the measured.");
  gauges.put(metric_label("state", "measured"), static_cast<double>(coverage.measured));
  gauges.put(metric_label("state", "skipped"), static_cast<double>(coverage.skipped));
  gauges.put(metric_label("state", "not_run"), static_cast<double>(coverage.not_run));
  gauges.put(metric_label("state", "unjudged"), static_cast<double>(coverage.unjudged));
}

void put_measurement_gauges(const Run& run, Gauges& gauges) {
  std::map<std::string, MetricSeries> figures;
  std::map<std::string, double> troubles;
  std::map<std::string, double> wrong_bytes;
  for (const Measurement& row : run.measurements) {
    const std::string labels = task_labels(run.inventory, row.task) + metric_label("ranks", compare::job_size(row));
    if (row.wrong_bytes > 0) wrong_bytes[labels] += static_cast<double>(row.wrong_bytes);
    if (row.status == Status::ok) {
      if (!run.share_gpu) absorb_row(figures[labels], row);
    } else if (row.status != Status::skipped) {
      ++troubles[labels + metric_label("status", row.status)];
    }
  }
  gauges.begin("failed_measurements", "Measurements that timed out, raised an error or were corrupt, in any attempt.");
  gauges.put_counts(troubles);
  gauges.begin("wrong_bytes", "Bytes that arrived wrong, in all attempts.");
  gauges.put_counts(wrong_bytes);

  const auto put_figure = [&](double MetricSeries::*figure, double to_base_unit) {
    for (const auto& [labels, series] : figures) gauges.put(labels, series.*figure * to_base_unit);
  };
  gauges.begin("bandwidth_bytes_per_second", "Payload rate, one way: the lowest median of the latest attempt.");
  put_figure(&MetricSeries::gbps, 1e9);
  gauges.begin("bus_bandwidth_bytes_per_second", "A collective's busbw: the lowest median of the latest attempt.");
  put_figure(&MetricSeries::busbw_gbps, 1e9);
  gauges.begin("time_seconds", "Time of an operation, or a latency: the highest median of the latest attempt.");
  put_figure(&MetricSeries::time_us, 1e-6);
  gauges.begin("time_p99_seconds", "The 99th percentile of a latency: the highest of the latest attempt.");
  put_figure(&MetricSeries::p99_us, 1e-6);
  gauges.begin("congestion_slowdown", "A median latency under congestion over that on a quiet fabric.");
  put_figure(&MetricSeries::slowdown, 1);
}

void put_part_gauges(const Run& run, const Verdict& verdict, Gauges& gauges) {
  std::map<std::string, double> rates;
  for (const PartRate& rate : part_rates(run)) {
    rates[metric_label("part", rate.part) + metric_label("node", rate.node) + metric_label("gpu", rate.gpu) +
          metric_label("nic", rate.nic) + metric_label("test", rate.what.test) +
          metric_label("engine", rate.what.engine) + metric_label("load", rate.what.load) +
          metric_label("bytes", rate.what.bytes)] = rate.gbps * 1e9;
  }
  for (const UplinkRate& rate : verdict.uplinks)
    rates[metric_label("part", PartKind::leaf) + metric_label("switch", rate.leaf)] = rate.gbps * 1e9;
  gauges.begin("part_bandwidth_bytes_per_second",
               "A part's default case, with its best partner, in its worse direction. Of a collective, its busbw.");
  gauges.put_counts(rates);
}

}  // namespace

void write_prometheus(const Run& run, const Verdict& verdict, Metrics metrics, std::ostream& out) {
  Gauges gauges(run.source, out);
  gauges.begin("run_info", "Always 1. With share_gpu, the run was a functional check and has no speeds.");
  const std::string suite = metric_label("suite", run.suite) + metric_label("narrowed", !verdict.only.empty());
  gauges.put((run.source == Source::imported ? "" : suite) + metric_label("share_gpu", run.share_gpu), 1);
  gauges.begin("run_complete", "1 if every planned round ran.");
  gauges.put("", run.complete ? 1 : 0);
  gauges.begin("run_duration_seconds", "How long the run took.");
  gauges.put("", run.duration_s);
  put_verdict_gauges(verdict, gauges);
  if (metrics == Metrics::by_part) {
    put_part_gauges(run, verdict, gauges);
  } else {
    put_measurement_gauges(run, gauges);
  }
}

}  // namespace fabricvet::report
