#pragma once

#include <vector>

#include "plan/request.hpp"
#include "topology/rails.hpp"

namespace fabricvet::plan {

/// What every test is planned from.
struct Context {
  const Inventory& inventory;
  const Request& request;
  topology::Machine machine;
  topology::AllRails rails{machine};
  Layout layout;
  Selection only;            ///< The request's, with kEachNuma spelled out.
  std::vector<int> numas;    ///< Those of any node, in order.
  std::vector<int> threads;  ///< The user's, else 1 and what every rank has CPUs for.
};

/// Throws UsageError if the request names a GPU, pair or NUMA node that no node has.
Context make_context(const Inventory& inventory, const Request& request);

/// The NUMA nodes that the job may allocate on; none if unknown.
std::vector<int> memory_nodes(const Node& node);

/// Collects rounds in blocks. The steps of a block are filled in any order, as each node goes through its own.
class RoundWriter {
 public:
  /// Without `rounds` it only counts, so that an absurd plan is refused before it takes any memory.
  RoundWriter(std::vector<Round>* rounds, int repeat) : rounds_(rounds), room_(kMostTasks / repeat) {}

  void next_block() { first_ = rounds_ == nullptr ? 0 : rounds_->size(); }
  /// These two throw UsageError at the limit.
  void add(std::size_t step, const Task& task);
  void require_room(std::int64_t tasks) const;

 private:
  std::vector<Round>* rounds_;
  std::int64_t room_;
  std::size_t first_ = 0;
};

}  // namespace fabricvet::plan
