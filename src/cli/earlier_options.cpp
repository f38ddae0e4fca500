#include "cli/earlier_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "cli/run_options.hpp"
#include "model/error.hpp"
#include "model/recorded_options.hpp"
#include "store/store.hpp"

namespace fabricvet::cli {
namespace {

using Values = std::map<std::string, std::string>;

/// These are about the job at hand, not about what the run measures.
constexpr auto kOfThisJob = words("output", "force", "dry-run", "resume");
/// A results file holds what these name, and a later job may name others.
constexpr auto kHeldInFile = words("criteria", "baseline", "topology", "switch-map");
/// A retest picks its own cases, and takes these from the earlier run unless they are given.
constexpr auto kOfRetest = words("timeout", "nics", "qps", "flow-label", "repeat", "node-pairs", "duration");

bool is_among(const auto& names, std::string_view name) { return std::ranges::count(names, name) > 0; }

Values values_in(Words words) { return Arguments(run_syntax(), words).values(); }

/// A soak is asked for by the choice of its script, so a retest keeps that one's defaults.
std::vector<std::string> without_defaults(Words given, const std::string& defaults, bool keep_soak) {
  std::vector<std::string> left(given.begin(), given.end());
  const std::vector<std::string_view> added = split(defaults, ' ');
  for (std::size_t i = 0; i + 1 < added.size(); i += 2) {
    if (keep_soak && (added[i + 1] == name_of(Suite::soak) || added[i] == "--duration")) continue;
    const std::span option = std::span(added).subspan(i, 2);
    const auto found = std::search(left.begin(), left.end(), option.begin(), option.end());
    if (found != left.end()) left.erase(found, found + 2);
  }
  return left;
}

Values options_of(const Run& earlier) {
  Run record{.provenance = earlier.provenance};
  if (record.provenance.contains("options")) record.provenance["command"] = record.provenance["options"];
  const std::vector<std::string> command = recorded_words(record);
  Values values;
  try {
    if (command.size() > 2 && command[1] == "run") values = values_in(std::span(command).subspan(2));
  } catch (const UsageError&) {
    values.clear();  // Another version may have had other options. The plan and the attributes tell enough.
  }
  std::erase_if(values, [](const auto& each) { return is_among(kOfThisJob, each.first); });
  values["backend"] = name_of(earlier.source);
  values["suite"] = name_of(earlier.suite);
  if (earlier.share_gpu) values["share-gpu"] = "";
  if (earlier.suite != Suite::soak) values.erase("duration");
  return values;
}

/// A run that ended during its set-up may not have taken its files in yet.
bool has_taken_in(const Run& earlier, const std::string& option) {
  if (option == "criteria") return !earlier.criteria.empty();
  if (option == "baseline") return !earlier.baseline.name.empty();
  return std::ranges::any_of(earlier.inventory.nodes, [](const Node& node) { return node.mapped >= 0; });
}

Values to_resume(const Run& earlier, const Values& given) {
  Values values = options_of(earlier);
  const bool names_fabric = given.contains("topology") || given.contains("switch-map");
  std::erase_if(values, [&](const auto& each) {
    const bool of_fabric = each.first == "topology" || each.first == "switch-map";
    return is_among(kHeldInFile, each.first) && (has_taken_in(earlier, each.first) || (of_fabric && names_fabric));
  });
  for (const auto& [name, value] : given) {
    if (is_among(kOfThisJob, name) || is_among(kHeldInFile, name) || name == "timeout") values[name] = value;
  }
  return values;
}

Values to_retest(const Run& earlier, const Values& given) {
  Values values = options_of(earlier);
  std::erase_if(values, [](const auto& each) {
    return !is_among(kOfRetest, each.first) && !is_among(words("backend", "suite", "share-gpu"), each.first);
  });
  for (const auto& [name, value] : given) {
    const bool asks_for_soak = name == "suite" && lowercase(value) == name_of(Suite::soak);
    if (is_among(kOfThisJob, name) || is_among(kHeldInFile, name) || is_among(kOfRetest, name) || name == "retest" ||
        asks_for_soak)
      values[name] = value;
  }
  return values;
}

std::optional<Run> readable_head(const std::string& path) {
  try {
    return store::read_head(path);
  } catch (const UsageError&) {
    return std::nullopt;  // Rank 0 reads it again, and tells why it cannot.
  }
}

}  // namespace

SettledWords settle_words(Words given, const std::string& defaults) {
  const Values all = values_in(given);
  const bool resumes = all.contains("resume");
  const std::string path = resumes ? all.at("resume") : all.contains("retest") ? all.at("retest") : "";
  const std::optional<Run> earlier = path.empty() ? std::nullopt : readable_head(path);
  if (!earlier || (earlier->source != Source::cuda && earlier->source != Source::cpu))
    return {{given.begin(), given.end()}};

  const Values own = values_in(without_defaults(given, defaults, !resumes));
  const Values values = resumes ? to_resume(*earlier, own) : to_retest(*earlier, own);
  SettledWords settled;
  for (const auto& [name, value] : values) {
    settled.words.push_back("--" + name);
    if (!value.empty()) settled.words.push_back(value);
  }
  std::vector<std::string> aside;
  for (const auto& [name, value] : own) {
    const auto kept = values.find(name);
    if ((kept != values.end() && lowercase(kept->second) == lowercase(value)) || (name == "backend" && value == "auto"))
      continue;
    aside.push_back(fmt::format("--{}{}{}", name, value.empty() ? "" : " " + shell_quoted(value),
                                kept == values.end() ? "" : fmt::format(" (it has {})", kept->second)));
  }
  if (!aside.empty()) {
    settled.note = fmt::format("{} takes the options from {}. Ignored: {}.", resumes ? "--resume" : "--retest", path,
                               fmt::join(aside, ", "));
  }
  return settled;
}

}  // namespace fabricvet::cli
