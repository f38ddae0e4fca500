#include "judge/contract/codes.hpp"

#include <string>
#include <vector>

#include "cabling/fault.hpp"
#include "model/verdict.hpp"

namespace fabricvet::judge {

std::span<const std::string_view> finding_codes() {
  static const std::vector<std::string> kOfSlowParts = [] {
    std::vector<std::string> codes;
    for (const std::string_view part : kNames<PartKind>) codes.push_back("slow-" + std::string(part));
    return codes;
  }();
  static const std::vector<std::string_view> kAll = [] {
    std::vector<std::string_view> codes{"wrong-data",
                                        "hang",
                                        "error",
                                        "rank-lost",
                                        "gpu-unusable",
                                        "stall",
                                        "sag",
                                        "slow-software",
                                        "coarse",
                                        "pcie-downtrained",
                                        "nvlink-down",
                                        "gpu-missing",
                                        "c2c-down",
                                        "port-down",
                                        "port-rate",
                                        "port-mtu",
                                        "rising-errors",
                                        "saturated-counter",
                                        "nccl-sockets",
                                        "no-gpudirect",
                                        "nccl-no-p2p",
                                        "nic-unused",
                                        "nic-bypassed",
                                        "few-channels",
                                        "nccl-log",
                                        "p2p-below-staged",
                                        "no-peer-access",
                                        "standstill",
                                        "clocks-unsteady",
                                        "run-died",
                                        "log-unread",
                                        "sweep-hole",
                                        "oversubscribed",
                                        "throttled",
                                        "drift",
                                        "memlock",
                                        "binding",
                                        "unmet-expectation",
                                        "unmet-limit",
                                        "baseline-unused",
                                        "part-gone",
                                        "unmapped-nodes",
                                        "nvlink-fabric",
                                        "nvlink-clique",
                                        "imex",
                                        "nccl-no-mnnvl",
                                        "no-nvls"};
    codes.insert(codes.end(), kOfSlowParts.begin(), kOfSlowParts.end());
    codes.insert(codes.end(), kNames<cabling::Code>.begin(), kNames<cabling::Code>.end());
    return codes;
  }();
  return kAll;
}

}  // namespace fabricvet::judge
