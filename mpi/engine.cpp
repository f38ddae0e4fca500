#include "mpi/engine.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "model/statistics.hpp"
#include "model/units.hpp"
#include "mpi/collective_transfer.hpp"

namespace fabricvet::mpi {
namespace {

/// The standard has no such query. Open MPI and MPICH have the same extension, but not in every build.
bool takes_gpu_memory() {
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  return query != nullptr && query() != 0;
}

class PairTransfer : public PolledTransfer {
 public:
  PairTransfer(const Leg& leg, int rank)
      : PolledTransfer(steps_in(leg.placed_task.task.what)), leg_(leg), rank_(rank) {}

  void arm(const Burst& burst) override {
    PolledTransfer::arm(burst);
    first_timed_ = burst.first + burst.lead;
  }

  void annotate(const Leg& /*leg*/, Measurement& row) override { row.p99_us = percentile_99(trips_s_) * 1e6 / 2; }

 private:
  void start(std::uint64_t operation, int step) override {
    const Task& task = leg_.placed_task.task;
    const bool at_source = rank_ == task.src;
    if (task.what.op == Op::pingpong && at_source && step == 0) {
      const double trip_s = since_ping_.lap();
      if (operation > first_timed_) trips_s_.push_back(trip_s);
    }
    std::byte* data = (at_source ? leg_.source : leg_.destination) + slot_offset(leg_.placed_task.slots, operation);
    const int peer = at_source ? task.dst : task.src;
    // Counts are int, so a large transfer goes in pieces.
    for (std::int64_t done = 0; done < task.what.bytes; done += kGiB) {
      const auto count = static_cast<int>(std::min(kGiB, task.what.bytes - done));
      if (at_source == (step == 0)) {
        FABRICVET_MPI(MPI_Isend(data + done, count, MPI_BYTE, peer, tag_of(task), MPI_COMM_WORLD, request()));
      } else {
        FABRICVET_MPI(MPI_Irecv(data + done, count, MPI_BYTE, peer, tag_of(task), MPI_COMM_WORLD, request()));
      }
    }
  }

  Leg leg_;
  int rank_;
  std::uint64_t first_timed_ = 0;
  measure::Stopwatch since_ping_;
  std::vector<double> trips_s_;
};

class MpiEngine : public TransferFactory {
 public:
  explicit MpiEngine(int rank) : rank_(rank) {}

  std::unique_ptr<Transfer> transfer(const Assignment& assignment) override {
    const Leg& leg = assignment.legs.front();
    if (leg.placed_task.task.what.memory == Memory::device && !takes_gpu_memory()) {
      throw Unsupported("this MPI library does not take GPU memory");
    }
    if (leg.placed_task.task.what.test == Test::collective) return make_collective_transfer(assignment, rank_, groups_);
    return std::make_unique<PairTransfer>(leg, rank_);
  }

 private:
  int rank_;
  Groups groups_;
};

}  // namespace

std::unique_ptr<TransferFactory> make_engine(int rank) { return std::make_unique<MpiEngine>(rank); }

}  // namespace fabricvet::mpi
