#pragma once

#include <optional>
#include <vector>

#include "topology/machine.hpp"

namespace fabricvet::topology {

/// The ends that one engine's transfers between nodes have, by node and rail. Those of a library are GPUs. Those of
/// verbs are the fabric's ports that it can use, and a GPU with two ports has two rails.
class Rails {
 public:
  Rails(const Machine& machine, Engine engine);

  [[nodiscard]] int count() const { return count_; }
  /// One more than the highest End::id.
  [[nodiscard]] int ids() const { return static_cast<int>(rail_of_.size()); }
  /// Its rank is -1 if the node has no end on that rail.
  [[nodiscard]] End at(int node, int rail) const { return ends_[node * count_ + rail]; }
  /// -1 for a port that is on none.
  [[nodiscard]] int rail_of(End end) const { return rail_of_[end.id()]; }
  /// Which of its GPU's rails it is, from 0.
  [[nodiscard]] int ordinal(int rail) const { return ordinals_[rail]; }

  /// None unless both nodes have an end on the rail, and those can meet.
  [[nodiscard]] std::optional<Task> between(const Case& what, int from, int to, int rail) const;
  /// The rails on which they can.
  [[nodiscard]] std::vector<int> shared(int a, int b) const;

 private:
  void add_ports(const Machine& machine);

  const Inventory* inventory_;
  int count_ = 0;
  std::vector<End> ends_;
  std::vector<int> rail_of_;
  std::vector<int> ordinals_;
};

/// The rails of the libraries and those of verbs.
class AllRails {
 public:
  explicit AllRails(const Machine& machine) : gpus_(machine, Engine::nccl), ports_(machine, Engine::verbs) {}
  [[nodiscard]] const Rails& of(Engine engine) const { return engine == Engine::verbs ? ports_ : gpus_; }

 private:
  Rails gpus_;
  Rails ports_;
};

/// The transfer the other way.
Task reversed(Task task);

}  // namespace fabricvet::topology
