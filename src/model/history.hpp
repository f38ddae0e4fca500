#pragma once

// What ties a run to earlier ones.

#include <cstdint>
#include <functional>
#include <string>

#include "model/measurement.hpp"

namespace fabricvet {

struct Run;

/// One of the runs of a merged file, which holds each of them whole.
struct PastRun {
  std::string file;  ///< Its name when it was first merged.
  std::string id;    ///< The same for every copy of the run, and for the run once it is resumed.
  /// When its first and its last job began, in UTC. These sort as the times do.
  std::string began;
  std::string last_began;
  std::string suite;
  std::string nodes;  ///< A host list.
  bool narrowed = false;
  bool complete = false;
  std::string baseline;
  std::int32_t first_round = 0;  ///< What its rounds are numbered from among the merged measurements.

  /// Where it is kept: a file, and the group in that. Neither is a column.
  std::string path;
  std::string group;
  /// Reads it from there, so that no more than one need be in memory. Throws UsageError.
  std::function<Run()> read;

  /// False also where it is not known.
  [[nodiscard]] bool follows(const PastRun& other) const { return began > other.last_began; }

  static void fields(auto& self, auto&& visit) {
    visit("file", self.file, "");
    visit("id", self.id, "");
    visit("began", self.began, "");
    visit("last_began", self.last_began, "");
    visit("suite", self.suite, "");
    visit("nodes", self.nodes, "");
    visit("narrowed", self.narrowed, "");
    visit("complete", self.complete, "");
    visit("baseline", self.baseline, "");
    visit("first_round", self.first_round, "");
  }
};

/// The longest soak that a node of a merged file has been through with the parts that it has now.
struct Soaked {
  std::string node;
  double seconds = 0;

  static void fields(auto& self, auto&& visit) {
    visit("node", self.node, "");
    visit("seconds", self.seconds, "s");
  }
};

/// What healthy parts of one design gave in a case in another run. A small job may have none such of its own.
struct PeerNorm {
  Case what;
  std::string peers;         ///< Their model, place in the node and load, in words that mean the same in every job.
  double figure = kUnknown;  ///< As figure_of gives it.
  double spread = 0;         ///< How far below it a healthy part may lie, as a logarithm.
  double noise = 0;          ///< How much further one of its figures may.
  std::int32_t parts = 0;

  static void fields(auto& self, auto&& visit) {
    Case::fields(self.what, visit);
    visit("peers", self.peers, "");
    visit("figure", self.figure, "");
    visit("spread", self.spread, "");
    visit("noise", self.noise, "");
    visit("parts", self.parts, "");
  }
};

}  // namespace fabricvet
