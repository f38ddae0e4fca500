#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/measurement.hpp"

namespace fabricvet {

/// A GPU of an earlier run.
struct BaselineGpu {
  std::string node;
  std::int32_t gpu = -1;
  std::string uuid;
  std::string model;

  static void fields(auto& self, auto&& visit) {
    visit("node", self.node, "");
    visit("gpu", self.gpu, "");
    visit("uuid", self.uuid, "");
    visit("model", self.model, "");
  }
};

/// What a case gave in an earlier run. Ranks differ from job to job, so the ends are indices into Baseline::parts.
/// For a collective, `src` and `dst` are its first and last member.
struct BaselineFigure {
  Case what;
  std::int32_t src = -1;
  std::int32_t dst = -1;
  std::int32_t ranks = -1;   ///< The size of a collective's group.
  double figure = kUnknown;  ///< As figure_of gives it.
  std::string src_nic;       ///< Of a verbs transfer, since one GPU may have several ports.
  std::string dst_nic;

  static void fields(auto& self, auto&& visit) {
    Case::fields(self.what, visit);
    visit("src_part", self.src, "");
    visit("dst_part", self.dst, "");
    visit("ranks", self.ranks, "");
    visit("figure", self.figure, "");
    visit("src_nic", self.src_nic, "");
    visit("dst_nic", self.dst_nic, "");
  }
};

/// As much of an earlier run as the judge needs. It is kept in the results file, so that a verdict can be repeated from
/// that file alone.
struct Baseline {
  std::string name;  ///< Of the file that it came from; empty if there is no baseline.
  std::vector<BaselineGpu> parts;
  std::vector<BaselineFigure> figures;
};

}  // namespace fabricvet
