#pragma once

#include <vector>

#include "plan/request.hpp"

namespace fabricvet::plan {

/// What every test is planned from.
struct Job {
  const Inventory& inventory;
  const Request& request;
  Layout layout;
};

// One function for each test. Its rounds are not numbered yet, and some may be empty.
std::vector<Round> host_rounds(const Job& job);
std::vector<Round> local_rounds(const Job& job);
std::vector<Round> p2p_rounds(const Job& job);
std::vector<Round> net_rounds(const Job& job);
std::vector<Round> collective_rounds(const Job& job);

/// One small transfer on the first rail of each pair of one matching.
Round net_scouting_round(const Job& job);

}  // namespace fabricvet::plan
