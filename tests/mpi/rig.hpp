#pragma once

#include <functional>

#include "cpu/backend.hpp"
#include "measure/placement.hpp"
#include "mpi/engine.hpp"
#include "mpi/executor.hpp"
#include "world.hpp"

namespace fabricvet::mpi {

/// Gets each transfer of the backend before the runner does, and may replace it.
using Tamper = std::function<std::unique_ptr<Transfer>(std::unique_ptr<Transfer>, const Assignment&)>;

class TamperedBackend : public Backend {
 public:
  TamperedBackend(std::unique_ptr<Backend> real, Tamper tamper) : real_(std::move(real)), tamper_(std::move(tamper)) {}

  std::string offer() override { return real_->offer(); }
  bool can_reach(const std::string& offer) override { return real_->can_reach(offer); }
  std::string reserve(const Footprint& footprint) override { return real_->reserve(footprint); }
  void meet(const std::map<int, std::string>& handles) override { real_->meet(handles); }
  void exercise() override { real_->exercise(); }
  std::unique_ptr<Buffer> buffer(const BufferPlace& place, const Case& what) override {
    return real_->buffer(place, what);
  }
  std::unique_ptr<Transfer> transfer(const Assignment& assignment) override {
    return tamper_ ? tamper_(real_->transfer(assignment), assignment) : real_->transfer(assignment);
  }

 private:
  std::unique_ptr<Backend> real_;
  Tamper tamper_;
};

class NoAffinity : public Affinity {
 public:
  bool bind_area(void* /*area*/, std::size_t /*bytes*/, int /*numa*/) override { return false; }
  int node_of_area(const void* /*area*/, std::size_t /*bytes*/) override { return -1; }
};

class NoTelemetry : public Telemetry {
 public:
  Clocks clocks() override { return {}; }
};

/// Numbers the rounds and runs them on the cpu backend. Collective. The rows are at rank 0 alone.
inline std::vector<Measurement> run_rounds(std::vector<Round> rounds, const Layout& layout, Tamper tamper = {}) {
  constexpr std::uint64_t kWindow = 16384;
  for (int i = 0; i < std::ssize(rounds); ++i) {
    for (Task& task : rounds[i].tasks) task.round = i;
  }
  Job& job = world();
  NoAffinity affinity;
  NoTelemetry telemetry;
  TamperedBackend backend(cpu::make_backend(job.rank(), layout, affinity), std::move(tamper));
  const auto handles = job.broadcast(job.gather(backend.reserve(measure::footprint(rounds, layout, kWindow))));
  std::map<int, std::string> neighbours;
  for (const int rank : layout.on_node(layout.node_of(job.rank()))) {
    if (rank != job.rank()) neighbours[rank] = handles.at(rank);
  }
  backend.meet(neighbours);
  const std::unique_ptr<TransferFactory> engine = make_engine(job.rank());
  const measure::Bench bench{&job, &backend, engine.get(), &telemetry, &layout, measure::kFunctionalEffort};
  std::vector<Measurement> rows;
  if (job.rank() != 0) {
    serve(job, bench);
    return rows;
  }
  RankExecutor executor(job, bench, kWindow);
  for (const Round& round : rounds) {
    for (Measurement& row : executor.execute(round)) rows.push_back(std::move(row));
  }
  executor.dismiss();
  return rows;
}

}  // namespace fabricvet::mpi
