#pragma once

#include <string>
#include <vector>

#include "model/run.hpp"
#include "model/verdict.hpp"
#include "report/ticket/devices.hpp"

namespace fabricvet::report {

/// Words the shortest job that shows a failure again: its case, on its nodes and enough sound ones to tell them from.
class RepeatCommands {
 public:
  /// The run and the finder must outlive it.
  RepeatCommands(const Run& run, const Verdict& verdict, const DeviceFinder& finder);

  /// One line for a shell.
  [[nodiscard]] std::string command_for(const Finding& finding) const;

 private:
  [[nodiscard]] std::vector<int> nodes_for(const Finding& finding) const;
  [[nodiscard]] std::string launcher_for(const std::vector<int>& nodes) const;
  [[nodiscard]] std::string options_for(const Finding& finding) const;

  const Run* run_;
  const DeviceFinder* finder_;
  std::vector<std::string> recorded_;
  std::vector<Severity> worst_;  ///< By node: of the findings inside it.
};

}  // namespace fabricvet::report
