// Pairs each planned cable with one of the dump, the surest pairs first. What is left is missing or extra.

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "cabling/plan/places.hpp"
#include "fabric/identity.hpp"
#include "model/error.hpp"

namespace fabricvet::cabling {
namespace {

using fabric::name_of_end;

/// Empty for an end that does not tell its port.
std::string socket_of(const CableEnd& end) {
  return end.port.empty() || end.device.empty() ? "" : fabric::end_key(end);
}

std::string devices_of(const Cable& cable) {
  const std::string a = device_of(cable.a);
  const std::string b = device_of(cable.b);
  return std::min(a, b) + '\n' + std::max(a, b);
}

bool is_as_planned(const Cable& seen, const Cable& plan) {
  return (may_be_same(seen.a, plan.a) && may_be_same(seen.b, plan.b)) ||
         (may_be_same(seen.a, plan.b) && may_be_same(seen.b, plan.a));
}

class Comparison {
 public:
  Comparison(const fabric::Description& dump, const fabric::Switches& switches, const fabric::Description& plan,
             Faults& faults)
      : dump_(&dump),
        plan_(&plan),
        switches_(&switches),
        faults_(&faults),
        wanted_(in_words_of_dump(plan.cables, dump.cables, switches)),
        in_conflict_(check_conflicts(plan.cables, faults)),
        settled_(wanted_.size()) {
    match_.planned.resize(dump.cables.size());
    for (std::size_t i = 0; i < dump.cables.size(); ++i) {
      const Cable& cable = dump.cables[i];
      between_[devices_of(cable)].push_back(i);
      for (const CableEnd* end : {&cable.a, &cable.b}) {
        at_.emplace(socket_of(*end), i);
        if (!end->is_switch()) at_.emplace(end->guid, i);
        seen_devices_.insert(device_of(*end));
      }
    }
    at_.erase("");
    for (const CableEnd& port : dump.aggregation_ports) aggregation_ports_.insert(socket_of(port));
    for (const Cable& cable : wanted_) {
      planned_devices_.insert({device_of(cable.a), device_of(cable.b)});
      (cable.a.is_switch() ? plans_uplinks_ : plans_hosts_) = true;
      shares_switch_ =
          shares_switch_ || switches.find(cable.a.device) != nullptr || switches.find(cable.b.device) != nullptr;
      shares_host_ = shares_host_ || (!cable.a.is_switch() && seen_devices_.contains(device_of(cable.a)));
    }
  }

  PlanMatch run() {
    if (!shares_switch_) {
      throw UsageError(fmt::format("no switch of the plan {} is in {}. Give the switches the same names in both.",
                                   plan_->name, dump_->name));
    }
    for (const auto step : {&Comparison::find_in_place, &Comparison::find_between_devices, &Comparison::find_at_host,
                            &Comparison::find_at_lower_end, &Comparison::find_at_upper_end, &Comparison::find_moved}) {
      for (std::size_t i = 0; i < wanted_.size(); ++i) {
        if (!settled_[i]) (this->*step)(i);
      }
    }
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      if (!settled_[i] && !in_conflict_[i] && dump_->source() != CableSource::excerpt) tell_missing(wanted_[i]);
    }
    for (std::size_t i = 0; i < dump_->cables.size(); ++i) {
      if (match_.planned[i] == nullptr) tell_unplanned(dump_->cables[i]);
    }
    return std::move(match_);
  }

 private:
  /// The dump's cable at that end, unless it is paired already.
  [[nodiscard]] std::optional<std::size_t> free_at(const CableEnd& end) const {
    const auto found = at_.find(end.is_switch() || end.guid.empty() ? socket_of(end) : end.guid);
    return found == at_.end() || match_.planned[found->second] != nullptr ? std::nullopt : std::optional(found->second);
  }

  void pair(std::size_t plan, std::size_t seen, const Cable& mended) {
    settled_[plan] = true;
    match_.planned[seen] = &plan_->cables[plan];
    match_.mended.push_back(mended);
  }

  void find_in_place(std::size_t plan) {
    for (const CableEnd* end : {&wanted_[plan].a, &wanted_[plan].b}) {
      if (aggregation_ports_.contains(socket_of(*end))) settled_[plan] = true;
      const auto seen = free_at(*end);
      if (seen && is_as_planned(dump_->cables[*seen], wanted_[plan])) pair(plan, *seen, dump_->cables[*seen]);
    }
  }

  /// For a plan or a dump that leaves ports out. With none at all, an entry stands for every cable between the two.
  void find_between_devices(std::size_t plan) {
    constexpr std::size_t kMostParallelCables = 256;
    const Cable& wanted = wanted_[plan];
    const std::vector<std::size_t>& cables = between_[devices_of(wanted)];
    for (std::size_t i = 0; i < std::min(cables.size(), kMostParallelCables); ++i) {
      const Cable& seen = dump_->cables[cables[i]];
      if (settled_[plan] && !(wanted.a.port.empty() && wanted.b.port.empty())) return;
      if (match_.planned[cables[i]] == nullptr && is_as_planned(seen, wanted)) pair(plan, cables[i], seen);
    }
  }

  void find_at_host(std::size_t plan) {
    if (!wanted_[plan].a.is_switch()) find_at_lower_end(plan);
  }
  void find_at_lower_end(std::size_t plan) { find_at(plan, wanted_[plan].a, wanted_[plan].b); }
  void find_at_upper_end(std::size_t plan) { find_at(plan, wanted_[plan].b, wanted_[plan].a); }

  void find_at(std::size_t plan, const CableEnd& end, const CableEnd& other) {
    const auto seen = free_at(end);
    if (!seen) return;
    const Cable& cable = dump_->cables[*seen];
    const Work work{end, may_be_same(cable.a, end) ? cable.b : cable.a, other};
    // The adapter may well be the planned one, under no name or under another than the plan's.
    const bool is_unsure =
        !other.is_switch() && !work.found.is_switch() && (work.found.device.empty() || !shares_host_);
    pair(plan, *seen, is_unsure || in_conflict_[plan] ? cable : wanted_[plan]);
    if (in_conflict_[plan]) return;
    tell(is_unsure ? Code::unconfirmed_cable : Code::miswired, is_unsure ? Severity::info : Severity::fail, work,
         fmt::format("goes to {}; the plan has {}.", name_of_end(work.found), name_of_end(other)));
  }

  /// Both ends are in other ports of the right devices.
  void find_moved(std::size_t plan) {
    const Cable& wanted = wanted_[plan];
    std::vector<std::size_t>& cables = between_[devices_of(wanted)];
    while (!cables.empty() && match_.planned[cables.back()] != nullptr) cables.pop_back();
    if (cables.empty() || in_conflict_[plan]) return;
    Work work = work_on(dump_->cables[cables.back()], *switches_);
    work.wanted = wanted.b;
    pair(plan, cables.back(), wanted);
    tell(Code::miswired, Severity::fail, work,
         fmt::format("goes to {}; the plan has {} to {}.", name_of_end(work.found), name_of_end(wanted.a),
                     name_of_end(wanted.b)));
  }

  void tell_missing(const Cable& wanted) {
    std::string text = fmt::format("no link to {}", name_of_end(wanted.b));
    for (const CableEnd* end : {&wanted.a, &wanted.b}) {
      if (!end->device.empty() && !seen_devices_.contains(device_of(*end)))
        text += fmt::format("; {} is not in the dump", end->device);
    }
    tell(Code::missing_cable, Severity::fail, {.at = wanted.a, .wanted = wanted.b}, text + '.');
    match_.mended.push_back(wanted);
  }

  /// A written plan may deal with the hosts' cables only, with the uplinks only, or with some of the switches.
  void tell_unplanned(const Cable& seen) {
    const bool is_dealt_with =
        (seen.a.is_switch() ? plans_uplinks_ : plans_hosts_) &&
        (planned_devices_.contains(device_of(seen.a)) || planned_devices_.contains(device_of(seen.b)));
    if (plan_->source() == CableSource::dump || (plan_->source() == CableSource::plan && is_dealt_with)) {
      const Work work = work_on(seen, *switches_);
      tell(Code::extra_cable, Severity::warn, work, fmt::format("goes to {}.", name_of_end(work.found)));
    } else {
      ++match_.outside;
      match_.mended.push_back(seen);
    }
  }

  void tell(Code code, Severity severity, const Work& work, std::string text) {
    faults_->push_back({code, severity, Basis::criteria, name_of_end(work.at), std::move(text), {work}});
  }

  const fabric::Description* dump_;
  const fabric::Description* plan_;
  const fabric::Switches* switches_;
  Faults* faults_;
  std::vector<Cable> wanted_;  ///< The plan's cables in the dump's words. The next two go by these.
  std::vector<bool> in_conflict_;
  std::vector<bool> settled_;
  std::unordered_map<std::string, std::size_t> at_;  ///< The dump's cables by socket, and by a host's GUID.
  std::unordered_map<std::string, std::vector<std::size_t>> between_;
  std::unordered_set<std::string> seen_devices_;
  std::unordered_set<std::string> planned_devices_;
  std::unordered_set<std::string> aggregation_ports_;
  bool plans_hosts_ = false;
  bool plans_uplinks_ = false;
  bool shares_switch_ = false;
  bool shares_host_ = false;
  PlanMatch match_;
};

}  // namespace

PlanMatch compare_with_plan(const fabric::Description& dump, const fabric::Switches& switches,
                            const fabric::Description& plan, Faults& faults) {
  PlanMatch match = Comparison(dump, switches, plan, faults).run();
  for (Cable& cable : match.mended) cable.source = dump.source();
  return match;
}

}  // namespace fabricvet::cabling
