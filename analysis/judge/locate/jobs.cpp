// Whether whole jobs that failed accuse a node that they share, or only overlap there by chance.

#include <algorithm>
#include <utility>

#include "judge/locate/chance.hpp"
#include "judge/locate/evidence.hpp"
#include "judge/thresholds.hpp"

namespace fabricvet::judge {

/// For each job's route: 0 if it is sound, else the most jobs of any node in it that has none but bad ones, or 1.
const std::map<PartId, int>& Evidence::job_outcomes() const {
  if (std::exchange(has_jobs_, true)) return jobs_;
  std::map<PartId, std::set<PartId>> of_node;
  for (std::size_t i = 0; i < readings_.size(); ++i) {
    const std::span<const topology::Hop> hops = readings_[i]->path->hops;
    const topology::Part& route = machine_->part(hops.front().part);
    // A pair of a live run is retested instead.
    const bool is_job = route.is_job() || (route.is_route() && route.node < 0 && !readings_[i]->sampled);
    if ((*explained_)[i] || !is_job) continue;
    const auto [job, is_new] = jobs_.try_emplace(hops.front().part);
    job->second |= int{readings_[i]->falls_short()};
    for (const topology::Hop& hop : hops.subspan(is_new ? 1 : hops.size())) of_node[hop.part].insert(job->first);
  }
  for (const auto& [node, own] : of_node) {
    if (std::any_of(own.begin(), own.end(), [&](PartId job) { return jobs_[job] == 0; })) continue;
    for (const PartId job : own) jobs_[job] = std::max(jobs_[job], static_cast<int>(own.size()));
  }
  return jobs_;
}

bool Evidence::is_coincidence(const Hypothesis& hypothesis) const {
  if (machine_->part(hypothesis.part).node < 0 || hypothesis.explains.empty()) return false;
  const auto route_of = [&](int each) { return readings_[each]->path->hops.front().part; };
  const std::map<PartId, int>& jobs = job_outcomes();
  if (!std::all_of(hypothesis.explains.begin(), hypothesis.explains.end(),
                   [&](int each) { return jobs.contains(route_of(each)); }))
    return false;
  std::set<PartId> own;
  for (const Crossing& each : crossings_of(hypothesis.part)) {
    if (jobs.contains(route_of(each.reading))) own.insert(route_of(each.reading));
  }
  const auto bad =
      static_cast<int>(std::count_if(own.begin(), own.end(), [&](PartId job) { return jobs.at(job) > 0; }));
  double others = 1;
  double others_bad = 0;
  for (const auto& [job, outcome] : jobs) {
    // What another node explains as well as this one would is not chance.
    if (own.contains(job) || outcome >= std::max(bad, 2)) continue;
    ++others;
    others_bad += outcome > 0 ? 1 : 0;
  }
  return bad > 0 && machine_->layout().nodes() * binomial_tail(bad, static_cast<int>(own.size()), others_bad / others) >
                        thresholds::kChanceOverlap;
}

}  // namespace fabricvet::judge
