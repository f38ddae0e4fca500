#include "cli/launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "cli/inert_backend.hpp"
#include "cli/rack_setup.hpp"
#include "cpu/backend.hpp"
#include "measure/warm_up.hpp"
#include "model/error.hpp"
#include "mpi/engine.hpp"
#include "mpi/executor.hpp"
#include "probe/gpu_choice.hpp"
#include "probe/identity.hpp"
#include "probe/isolation.hpp"
#include "probe/nic_list.hpp"
#include "probe/nics.hpp"
#include "probe/node.hpp"
#include "probe/nvml.hpp"
#include "probe/wiring.hpp"
#include "topology/machine.hpp"
#include "verbs/engine.hpp"

namespace fabricvet::cli {

void together(mpi::Job& job, const std::function<void()>& step) {
  std::string problem;
  try {
    step();
  } catch (const RankLost&) {
    throw;
  } catch (const UsageError& error) {
    problem = error.what();
  } catch (const std::exception& error) {
    problem = fmt::format("set-up failed at rank {} on {}: {}", job.rank(), probe::host_name(), error.what());
  }
  const std::vector<std::string> problems = job.gather(problem);
  const auto first = std::find_if(problems.begin(), problems.end(), [](const auto& each) { return !each.empty(); });
  problem = job.broadcast(first == problems.end() ? std::string() : *first);
  if (!problem.empty()) throw UsageError(problem);
}

Launch::Launch(mpi::Job& job, const RunOptions& options, const probe::Environment& environment, GpuAccess* gpus)
    : job_(&job),
      environment_(&environment),
      gpus_(gpus),
      options_(&options),
      share_gpu_(options.request.share_gpu),
      mpi_engine_(mpi::make_engine(job.rank())) {
  find_nodes(options.backend);
}

Launch::~Launch() {
  if (source_ == Source::cuda) std::ignore = backend_.release();
}

void Launch::survey() {
  choose_gpus();
  inspect_hardware();
}

void Launch::open() {
  together(*job_, [&] {
    if (source_ == Source::cpu) backend_ = cpu::make_backend(job_->rank(), layout_, binder_);
    if (!backend_) or_retire([&] { backend_ = gpus_->open(layout_, *job_, binder_, rank_); });
  });
  take_inventory();
  find_links();
  if (layout_.racks() > 0) try_rack();
  if (layout_.racks() == 0) rank_.domain.mnnvl = Mnnvl::none;
  try_gpudirect();
}

/// Finds out whether the GPUs of each rack can share memory, which decides how NCCL is to go between its nodes.
void Launch::try_rack() {
  rank_.domain.no_imex = try_sharing_in_rack(*job_, layout_, node_.name, backend_,
                                             [&](const std::function<void()>& step) { or_retire(step); });
  rank_.domain.mnnvl = agree_on_mnnvl(*job_, layout_, rank_.domain);
  backend_->use_mnnvl(rank_.domain.mnnvl);
}

/// Finds out whether each GPU's memory can be registered, which decides the memory that the plan gives its ports.
void Launch::try_gpudirect() {
  std::vector<std::string> own_ports(inventory_.ranks.size());
  if (job_->rank() == 0 && source_ == Source::cuda) {
    const topology::Machine machine(inventory_, source_);
    for (int rank = 0; rank < job_->size(); ++rank) {
      for (const Nic* nic : machine.own_nics(rank)) {
        if (nic->mtu > 0) own_ports[rank] = nic->name;
      }
    }
  }
  const std::string port = job_->broadcast(own_ports).at(job_->rank());
  together(*job_, [&] {
    or_retire([&] { rank_.no_gpudirect = port.empty() ? "" : verbs::try_gpudirect(options_->verbs, port, *backend_); });
  });
  take_inventory();
}

void Launch::or_retire(const std::function<void()>& step) {
  try {
    if (rank_.fault.empty()) step();
  } catch (const UsageError&) {
    throw;
  } catch (const RankLost&) {
    throw;
  } catch (const std::runtime_error& error) {
    if (source_ == Source::cpu) throw;
    rank_.fault = error.what();
  }
  if (rank_.fault.empty()) return;
  std::ignore = backend_.release();  // Peers may have mapped its memory, and a sick GPU may hang in a clean-up.
  backend_ = std::make_unique<InertBackend>();
}

void Launch::find_nodes(std::optional<Source> wanted) {
  node_ = probe::probe_node(*environment_);
  std::vector<std::int32_t> node_of_rank;
  std::map<std::string, std::int32_t> indices;
  bool any_gpu = false;
  for (const Node& node : job_->gather(node_)) {
    node_of_rank.push_back(indices.try_emplace(node.name, std::ssize(indices)).first->second);
    if (indices.size() > inventory_.nodes.size()) inventory_.nodes.push_back(node);
    any_gpu = any_gpu || node.pci_gpus > 0;
  }
  node_of_rank = job_->broadcast(node_of_rank);
  source_ = job_->broadcast(wanted.value_or(any_gpu ? Source::cuda : Source::cpu));
  if (share_gpu_ && source_ == Source::cpu) {
    throw UsageError("--share-gpu needs a GPU and the cuda backend. Leave it out to run on the cpu backend.");
  }
  // Until the GPUs are known, a node's ranks are in MPI's order.
  layout_ = Layout(node_of_rank, std::vector<std::int32_t>(node_of_rank.size()));
  job_->set_layout(layout_);
  for (int rank = 0; job_->rank() == 0 && rank < job_->size(); ++rank)
    inventory_.ranks.push_back({layout_.node_of(rank), layout_.rail_of(rank)});
  rank_.node = layout_.node_of(job_->rank());
  local_rank_ = layout_.rail_of(job_->rank());
  if (local_rank_ != 0) return;  // The inventory takes each node from its first rank.
  const std::vector<std::string> gpus = probe::pci_gpus();
  node_.iommu = probe::iommu_mode(gpus);
  node_.acs = probe::acs_state(gpus);
}

void Launch::choose_gpus() {
  together(*job_, [&] {
    if (source_ == Source::cpu) return;
    if (gpus_ == nullptr) {
      throw UsageError(
          "this fabricvet was built without the cuda backend. Build it where nvcc and NCCL are found, or use --backend "
          "cpu.");
    }
    or_retire([&] { gpus_->choose(local_rank_, rank_, node_); });
    if (!rank_.fault.empty()) return;
    const probe::Nvml nvml;
    node_.driver = nvml.driver_version();
    openable_ = nvml.uuids();
    rank_.mig = nvml.is_mig(rank_.uuid);
    rank_.pci_path = probe::pci_path(rank_.pci);
    rank_.slot = probe::pci_slot(rank_.pci);
    nvlink_ends_ = nvml.describe(rank_);
    pretend_rack(options_->request, rank_);
    gauge_ = nvml.gauge(rank_.uuid);
    rank_.idle_sm_mhz = gauge_->clocks().sm_mhz;
  });
  std::vector<std::string> addresses;
  for (const auto& entry : share_on_node(rank_.pci)) addresses.push_back(entry.second);
  if (source_ == Source::cuda) settle_gpu_faults(addresses);
  rank_.gpu = probe::indices_in_node(addresses, probe::pci_gpus()).at(local_rank_);
  // Before the context exists, so that the driver's threads and memory are near the GPU too.
  const probe::Binding binding = binder_.bind(addresses, local_rank_);
  rank_.cpus = binding.cpus;
  rank_.cpu_count = binding.cpu_count;
  rank_.numa = binding.numa;
  rank_.memory_numa = binding.memory_numa;

  // Before any GPU is opened: in exclusive mode, the second rank on one would get a far less helpful error.
  inventory_.ranks = job_->gather(rank_);
  const std::vector<Node> nodes = job_->gather(node_);
  const auto openable = job_->gather(openable_);
  for (std::size_t i = 0; i < inventory_.ranks.size(); ++i) {
    if (layout_.rail_of(static_cast<int>(i)) == 0) inventory_.nodes.at(inventory_.ranks[i].node) = nodes[i];
  }
  if (job_->rank() == 0) probe::line_up_gpus(inventory_);
  together(*job_, [&] {
    if (job_->rank() != 0 || source_ == Source::cpu) return;
    const auto problem = probe::launch_problem(inventory_, openable, share_gpu_, probe::detect_launcher(*environment_));
    if (problem) throw UsageError(*problem);
  });
  share_layout();
}

void Launch::share_layout() {
  const auto column = [&](std::int32_t Rank::*member) {
    std::vector<std::int32_t> values;
    for (const Rank& rank : inventory_.ranks) values.push_back(rank.*member);
    return job_->broadcast(values);
  };
  const std::vector<std::int32_t> nodes = column(&Rank::node);
  const std::vector<std::int32_t> gpus = column(&Rank::gpu);
  const std::vector<std::int32_t> rails = column(&Rank::rail);
  const std::vector<std::int32_t> racks = job_->broadcast(racks_of(inventory_));
  layout_ = Layout(nodes, gpus, rails, column(&Rank::nic_group), racks);
  rank_.gpu = gpus.at(job_->rank());
  rank_.rail = rails.at(job_->rank());
}

/// What is wrong on every node is a mistake in the launch. What is wrong on some is a fault of those nodes.
void Launch::settle_gpu_faults(std::vector<std::string>& addresses) {
  const auto repeats = [&](std::size_t i) {
    return !share_gpu_ && !rank_.mig && !addresses[i].empty() &&
           std::count(addresses.begin(), addresses.begin() + static_cast<std::ptrdiff_t>(i), addresses[i]) > 0;
  };
  std::vector<std::size_t> surplus;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    if (repeats(i)) surplus.push_back(i);
  }
  const auto ranks = static_cast<double>(addresses.size());
  // A GPU that the job was not given is not visible to it; one whose driver is at fault gives another error.
  const bool was_given_one =
      rank_.fault.empty() || (node_.pci_gpus > 0 && rank_.fault.find("no CUDA-capable device") == std::string::npos);
  const std::vector<double> all =
      job_->agree(BarrierGroup::job,
                  {{0, {was_given_one ? 1.0 : 0.0, surplus.empty() && rank_.fault.empty() ? ranks : 0}}})
          .front()
          .values;
  if (all[0] == 0) {
    throw UsageError(
        fmt::format("no rank finds a usable GPU: {}. Ask Slurm for GPUs with --gpus-per-node, check the driver, or use "
                    "--backend cpu.",
                    rank_.fault));
  }
  if (all[1] < ranks) return;  // No node has a GPU for each of this many ranks.
  for (const std::size_t i : surplus) addresses[i].clear();
  if (!addresses[local_rank_].empty() || !rank_.fault.empty()) return;
  rank_ = Rank{.node = rank_.node};
  gauge_ = std::make_unique<probe::GpuGauge>();
  nvlink_ends_.clear();
  openable_.clear();
  or_retire([&] {
    throw std::runtime_error(fmt::format("the node shows only {} GPUs to its {} ranks",
                                         addresses.size() - surplus.size(), addresses.size()));
  });
}

void Launch::inspect_hardware() {
  const bool reads_nics = local_rank_ == 0;
  inspector_ = std::make_unique<probe::Inspector>(std::move(gauge_), rank_, reads_nics);
  rank_.pcie = inspector_->pcie();
  std::vector<Nic> nics = reads_nics ? probe::probe_nics() : std::vector<Nic>();
  for (Nic& nic : nics) nic.node = rank_.node;
  // A site's wrapper script may give each rank a list of its own.
  std::vector<std::string> lists;
  for (const auto& entry : share_on_node(options_->users_nics)) lists.push_back(entry.second);
  probe::choose_nics(lists, options_->nics, nics);
  verbs::examine_ports(options_->verbs, nics);
  // Nodes are numbered in the order of their first ranks, so this sorts the NICs by node.
  for (const std::vector<Nic>& of_rank : job_->gather(nics)) {
    inventory_.nics.insert(inventory_.nics.end(), of_rank.begin(), of_rank.end());
  }
  together(*job_, [&] {
    if (job_->rank() == 0) probe::require_listed_nics(options_->nics, inventory_.nics);
  });
}

void Launch::take_inventory() {
  inventory_.ranks = job_->gather(rank_);
  if (job_->rank() == 0) topology::record_port_ties(inventory_);
  share_layout();
}

void Launch::find_links() {
  std::string offer;
  const bool has_peers = layout_.on_node(rank_.node).size() > 1 && !rank_.mig;
  together(*job_, [&] { or_retire([&] { offer = has_peers ? backend_->offer() : ""; }); });
  const std::map<int, std::string> offers = share_on_node(offer);
  std::vector<PeerLink> links;
  const std::vector<int>& local = layout_.on_node(rank_.node);
  // In turns, so that no GPU is tried by all at once: without an NVSwitch the ninth would be refused.
  for (int shift = 1; shift < layout_.rails(); ++shift) {
    together(*job_, [&] {
      if (shift >= std::ssize(local)) return;
      const int peer =
          local[(std::find(local.begin(), local.end(), job_->rank()) - local.begin() + shift) % local.size()];
      PeerLink& link = links.emplace_back(PeerLink{job_->rank(), peer});
      or_retire([&] { link.peer_access = has_peers && backend_->can_reach(offers.at(peer)); });
    });
  }
  std::sort(links.begin(), links.end(), [](const PeerLink& a, const PeerLink& b) { return a.to < b.to; });
  for (const std::vector<PeerLink>& of_rank : job_->gather(links)) {
    inventory_.links.insert(inventory_.links.end(), of_rank.begin(), of_rank.end());
  }
  probe::count_nvlinks(job_->gather(nvlink_ends_), inventory_);
}

std::map<int, std::string> Launch::share_on_node(const std::string& text) {
  std::vector<Ballot> ballots;
  for (const int rank : layout_.on_node(rank_.node)) ballots.push_back({rank, {}, rank == job_->rank() ? text : ""});
  std::map<int, std::string> texts;
  for (Ballot& ballot : job_->agree(BarrierGroup::node, std::move(ballots))) texts[ballot.key] = std::move(ballot.note);
  return texts;
}

void Launch::reserve(const Footprint& footprint) {
  const Footprint agreed = job_->broadcast(footprint);
  std::string handle;
  together(*job_, [&] {
    try {
      handle = backend_->reserve(agreed);
    } catch (const std::runtime_error& error) {
      // A GPU that is merely full can still give the little that an offer takes. One that has failed cannot.
      if (source_ == Source::cuda) or_retire([&] { backend_->offer(); });
      if (!rank_.fault.empty()) return;
      throw UsageError(fmt::format("rank {} on {} cannot get its memory: {}. Give smaller --sizes.", job_->rank(),
                                   node_.name, error.what()));
    }
  });
  std::map<int, std::string> handles = share_on_node(handle);
  handles.erase(job_->rank());
  together(*job_, [&] { backend_->meet(handles); });
}

void Launch::warm_up() {
  together(*job_, [&] {
    const auto exercise = [&] {
      backend_->exercise();
      inspector_->note_load();
    };
    if (source_ == Source::cuda) or_retire([&] { measure::warm_up(exercise, *inspector_, rank_); });
  });
  take_inventory();
  std::vector<verbs::PortName> ports;
  for (const Nic& nic : inventory_.nics) ports.push_back({nic.name, nic.software});
  verbs_engine_ = verbs::make_engine(options_->verbs, job_->broadcast(ports), *job_, *backend_);
  // Only now, so that what a link counts while it wakes up is not taken for errors under load.
  mpi::gather_health(*job_, *inspector_, inventory_);
}

measure::Bench Launch::bench() const {
  return {job_,
          backend_.get(),
          mpi_engine_.get(),
          inspector_.get(),
          &layout_,
          share_gpu_ ? measure::kFunctionalEffort : measure::Effort{},
          verbs_engine_.get()};
}

}  // namespace fabricvet::cli
