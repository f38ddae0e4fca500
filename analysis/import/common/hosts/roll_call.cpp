#include "import/common/hosts/roll_call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "import/common/lines/prefixes.hpp"
#include "import/common/lines/shapes.hpp"
#include "import/common/words.hpp"
#include "model/error.hpp"

namespace fabricvet::import {
namespace {

constexpr std::size_t kMostHostsCalled = 65536;
constexpr auto kHostErrors =
    words("command not found", "No such file or directory", "Permission denied", "error while loading shared libraries",
          "Connection refused", "Connection timed out", "Connection closed", "No route to host",
          "Could not resolve hostname", "Host key verification failed", "Segmentation fault");

std::string_view host_error_in(std::string_view text) {
  const auto found =
      std::find_if(kHostErrors.begin(), kHostErrors.end(), [&](auto phrase) { return contains(text, phrase); });
  return found == kHostErrors.end() ? std::string_view() : *found;
}

/// What node01, node02.example and node[03-05,09] have in common.
std::string family_of(std::string_view host) {
  std::string family(host.substr(0, host.find('.')));
  std::erase_if(family, [](char c) { return !is_any_letter(c); });
  return family;
}

std::string_view without_domain(std::string_view host) {
  return host.empty() || is_decimal(host.front()) ? host : host.substr(0, host.find('.'));
}

bool has_fault(const Transcript& run) {
  return std::any_of(run.events.begin(), run.events.end(),
                     [](const LogEvent& event) { return event.kind >= EventKind::died; });
}

}  // namespace

RollCall::Host& RollCall::host_named(std::string_view name, std::int64_t line) {
  if (const auto found = hosts_.find(name); found != hosts_.end()) return found->second;
  if (hosts_.size() >= kMostHostsCalled) {
    throw UsageError(fmt::format("it names more than {} hosts. Split it.", kMostHostsCalled));
  }
  return hosts_.emplace(name, Host{.line = line}).first->second;
}

void RollCall::hear(std::string_view name, std::string_view text, std::int64_t line) {
  Host& host = host_named(name, line);
  // NCCL's debug text says "No such file or directory" of every plugin that it does not need.
  if (host.error.empty() && !contains(text, "CCL INFO")) host.error = host_error_in(text);
}

/// "pdsh@head: node03: ssh exited with exit code 127", or "clush: node[03-04] (2): command timeout".
bool RollCall::take_report(std::string_view text, std::int64_t line) {
  if (!text.starts_with("pdsh@") && !text.starts_with("clush: ")) return false;
  const auto first = text.find(": ");
  const auto second = first == std::string_view::npos ? first : text.find(": ", first + 2);
  if (second == std::string_view::npos) return false;
  const std::string_view name = lone_name(text.substr(first + 2, second - first - 2));
  const std::string_view what = text.substr(second);
  constexpr auto kReports = words("exited with", "killed by", "timeout", "timed out", "connect", "failed");
  if (name.empty() || std::none_of(kReports.begin(), kReports.end(), [&](auto word) { return contains(what, word); }))
    return false;
  Host& host = host_named(name, line);
  host.reported = true;
  host.line = line;
  return true;
}

void RollCall::watch_banners(std::string_view text, std::int64_t line) {
  const bool dashes = is_dashes(text);
  if (dashes && !framed_.empty()) banner_ = framed_;
  if (!banner_.empty()) hear(banner_, text, line);
  framed_ = std::exchange(dashes_above_, dashes) ? lone_name(text) : std::string_view();
}

void RollCall::take(std::string_view text, std::int64_t line) {
  if (take_report(text, line)) return;
  const std::optional<Label> label = label_of(text);
  if (label && label->is_host) hear(label->name, label->rest, line);
  watch_banners(text, line);
}

void RollCall::finish(const std::vector<Answer>& runs, RunList& list) const {
  if (runs.empty()) return;
  std::map<std::string_view, Transcript*> last_runs;
  std::set<std::string> families;
  std::set<std::string_view> in_jobs;  // Only one host of a job prints its table.
  for (const auto& [label, run] : runs) {
    for (const Device& device : run->devices) in_jobs.insert(without_domain(device.host));
    for (const std::string_view name : {label, std::string_view(run->host)}) {
      if (name.empty()) continue;
      last_runs[without_domain(name)] = run;
      families.insert(family_of(name));
    }
  }
  for (const auto& [name, host] : hosts_) {
    const auto last = last_runs.find(without_domain(name));
    if (last != last_runs.end()) {
      if (host.reported && !has_fault(*last->second))
        list.note(*last->second, EventKind::died, host.line, "The parallel shell reported that the command failed.");
      continue;
    }
    // "bash: " and "Note: " are no hosts, so a name must be like those that did print a run, or come with an error.
    const bool like_others = families.contains(family_of(name)) && name.find_first_of("0123456789") != name.npos;
    const bool failed = !families.empty() && !host.error.empty() && looks_like_host(name) && !contains(name, ".");
    if (!host.reported && (in_jobs.contains(without_domain(name)) || !(like_others || failed))) continue;
    Transcript& run = list.begin(runs.front().run->tool, host.line);
    run.host = name;
    list.note(run, EventKind::died, host.line,
              host.error.empty() ? "The command was started on this host, and printed no table."
                                 : fmt::format("This host printed \"{}\", and no table.", host.error));
  }
}

}  // namespace fabricvet::import
