// The commands that take several results files.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "cli/commands.hpp"
#include "cli/provenance.hpp"
#include "cli/standards.hpp"
#include "history/merge.hpp"
#include "history/output.hpp"
#include "html/trend_page.hpp"
#include "model/error.hpp"
#include "model/units.hpp"
#include "report/text.hpp"
#include "store/publish.hpp"
#include "store/store.hpp"

namespace fabricvet::cli {
namespace {

namespace fs = std::filesystem;

std::vector<history::Input> inputs_of(const Arguments& arguments) {
  std::vector<history::Input> inputs;
  for (const std::string& name : arguments.operands()) {
    history::Input& input = inputs.emplace_back(history::Input{name, store::read_head(name)});
    input.runs = store::runs_in(input.head, name);
    input.head.inventory = {};
  }
  return inputs;
}

store::Claim claim_output(const Arguments& arguments) {
  const fs::path output = arguments.text("output");
  std::vector<std::string> sources = arguments.operands();
  sources.push_back(arguments.text("criteria"));
  for (const std::string& source : sources) {
    if (std::error_code absent; fs::equivalent(source, output, absent))
      throw UsageError(fmt::format("the output would replace its input '{}'. Name another file with -o.", source));
  }
  return store::claim(output, arguments.has("force"));
}

report::Detail detail_of(const Arguments& arguments) {
  return arguments.has("all") ? report::Detail::all : report::Detail::one_screen;
}

std::vector<std::string> lines_of_history(const Run& merged) {
  std::vector<std::string> lines;
  const PastRun* before = nullptr;
  for (const PastRun& past : merged.history) {
    lines.push_back(fmt::format("{} UTC, {}: {}{}{} on {:.200}{}", history::minute_of(past), past.file,
                                past.narrowed ? "part of " : "", past.suite, past.complete ? "" : ", cut short,",
                                past.nodes,
                                before != nullptr && !past.follows(*before)
                                    ? "; not known to follow the one before, so it clears none of its findings"
                                    : ""));
    before = &past;
  }
  return lines;
}

void print_history(const Run& merged, const std::string& output) {
  const auto runs = std::max<std::int64_t>(1, std::ssize(merged.history));
  std::cout << fmt::format("Merged {}{} on {}{}\n", counted(runs, "run"),
                           merged.source == Source::simulated ? " (SIMULATED)" : "",
                           counted(std::ssize(merged.inventory.nodes), "node"),
                           runs == 1 ? ": the files all hold the same one." : ", oldest first:");
  for (const std::string& line : lines_of_history(merged)) std::cout << report::paragraph(line, 2);
  std::cout << report::printable(fmt::format("For the verdict: fabricvet check {}", shell_quoted(output))) << '\n';
}

}  // namespace

int merge_command(Words words) {
  const Arguments arguments(
      {"merge",
       "Join a run, its retests, jobs on other nodes and soaks into one results file. For each part and case the later "
       "run counts, and a failure stays until its case has passed on its part.",
       {{"o,output", "ALL.h5", "The merged file, which keeps every run in full (required)"},
        {"force", "", "Replace it if it exists and is not an input"},
        {"criteria", "F.yaml", "The criteria to keep in it, in place of those of the runs"}},
       "FILE.h5 FILE.h5...",
       true},
      words);
  if (arguments.operands().size() < 2 || !arguments.has("output"))
    throw UsageError("name two files or more, and the output: fabricvet merge FILE.h5 FILE.h5... -o ALL.h5");
  std::optional<std::string> criteria;
  if (arguments.has("criteria")) {
    Run holder;
    Standards({.criteria = arguments.text("criteria")}).apply_to(holder);
    criteria = holder.criteria;
  }
  const std::vector<history::Input> inputs = inputs_of(arguments);
  const store::Claim claim = claim_output(arguments);
  // Only the runs of a merged file go into the new one, but damage anywhere in it is to be told.
  for (const history::Input& input : inputs) {
    if (!input.head.history.empty()) store::read(input.name);
  }
  Run merged = history::merge(inputs, criteria);
  if (!merged.history.empty()) {
    merged.provenance.merge(own_provenance("merge", words));
    merged.provenance["merged"] = fmt::to_string(fmt::join(lines_of_history(merged), ". "));
  }
  try {
    store::write(merged, arguments.text("output"));
  } catch (const store::WriteError& error) {
    throw UsageError(error.what());
  }
  print_history(merged, arguments.text("output"));
  return 0;
}

int diff_command(Words words) {
  const Arguments arguments({"diff",
                             "Show what has changed between two results files: fixed, new and remaining findings, "
                             "parts, versions and speeds.",
                             {{"format", "F", "text (the default), json or csv"},
                              {"all", "", "Every line of every list (json and csv always have them)"}},
                             "OLD.h5 NEW.h5",
                             true},
                            words);
  const std::string_view format = arguments.choice("format", {"text", "json", "csv"}, "format");
  if (arguments.operands().size() != 2) throw UsageError("name two files: fabricvet diff OLD.h5 NEW.h5");
  const std::vector<history::Input> inputs = inputs_of(arguments);
  history::require_alike(inputs);
  const Run before = store::read(inputs[0].name);
  const Run after = store::read(inputs[1].name);
  const history::Difference difference = history::difference_of({&before, inputs[0].runs}, {&after, inputs[1].runs});
  if (inputs[0].runs.back().follows(inputs[1].runs.back()))
    std::cerr << report::printable(
                     fmt::format("Note: {} is the later run, though it is given as the old one.", inputs[0].name))
              << '\n';
  if (format == "json") {
    history::write_difference_json(difference, std::cout);
  } else if (format == "csv") {
    history::write_difference_csv(difference, std::cout);
  } else {
    history::write_difference(difference, detail_of(arguments), std::cout);
  }
  return 0;
}

int trend_command(Words words) {
  const Arguments arguments(
      {"trend",
       "Follow each part's speed through many results files, and name those that are getting slower.",
       {{"format", "F", "text (the default), json or csv"},
        {"all", "", "Every part's history (json and csv always have them)"},
        {"o,output", "FILE.html", "Also write one web page of plots"},
        {"force", "", "Replace the page if it exists"}},
       "FILE.h5...",
       true},
      words);
  const std::string_view format = arguments.choice("format", {"text", "json", "csv"}, "format");
  if (arguments.operands().empty()) throw UsageError("name the files: fabricvet trend FILE.h5...");
  const std::vector<history::Input> inputs = inputs_of(arguments);
  std::optional<store::Claim> claim;
  if (arguments.has("output")) claim = claim_output(arguments);
  const history::Trend trend = history::trend_of(inputs);
  if (claim) {
    const std::string page = html::trend_page_of(trend);
    try {
      store::publish(page, arguments.text("output"));
    } catch (const std::runtime_error& problem) {
      throw UsageError(
          fmt::format("cannot write '{}': {}. Name another file with -o.", arguments.text("output"), problem.what()));
    }
  }
  if (format == "json") {
    history::write_trend_json(trend, std::cout);
  } else if (format == "csv") {
    history::write_trend_csv(trend, std::cout);
  } else {
    history::write_trend(trend, detail_of(arguments), std::cout);
    if (claim) std::cout << "Plots: " << report::printable(arguments.text("output")) << '\n';
  }
  return 0;
}

}  // namespace fabricvet::cli
