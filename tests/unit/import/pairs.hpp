#pragma once

#include <fmt/format.h>

#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "import/import.hpp"
#include "input/file.hpp"

namespace fabricvet::import {

using Folder = std::map<std::string, std::string>;

inline Run imported(const Folder& folder) {
  std::vector<LogFile> files;
  for (const auto& [name, text] : folder) {
    std::istringstream in(text);
    files.push_back(Reader().read(in, name));
  }
  return assemble(std::move(files));
}

inline std::string log_named(const std::string& name) {
  return input::read_small_file(FABRICVET_TEST_DATA "/logs/" + name);
}

inline std::string replaced(std::string text, std::string_view old, std::string_view with) {
  for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + with.size()))
    text.replace(at, old.size(), with);
  return text;
}

/// Each row as "elm1/mlx5_0>elm2/mlx5_0 12.5", with its rate or latency.
inline std::vector<std::string> transfers_of(const Run& run) {
  std::vector<std::string> told;
  const auto node_of = [&](int rank) { return run.inventory.nodes.at(run.inventory.ranks.at(rank).node).name; };
  for (const Measurement& row : run.measurements) {
    told.push_back(fmt::format("{}/{}>{}/{} {:g}", node_of(row.task.src), row.src_nic, node_of(row.task.dst),
                               row.dst_nic, figure_of(row)));
  }
  return told;
}

/// Each event that is a fault, as "died 12".
inline std::vector<std::string> faults_of(const Run& run) {
  std::vector<std::string> told;
  for (const LogEvent& event : run.log_events) {
    if (event.kind != EventKind::remark) told.push_back(fmt::format("{} {}", name_of(event.kind), event.line));
  }
  return told;
}

/// What one side of ib_write_bw prints. Each run has queue pairs of its own, numbered by its client and server.
inline std::string write_bw(int own, int other, bool server = false, double gbit = 80,
                            std::string_view port = "mlx5_0") {
  return fmt::format(
      "{0}RDMA_Write BW Test\n Dual-port : OFF  Device : {1}\n{2} Mtu : 4096[B]\n"
      " local address: LID {3:#x} QPN {8} PSN {7:#x}\n remote address: LID {4:#x} QPN {9} PSN {7:#x}\n"
      " #bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n 1000000 5000 {5:.2f} {5:.2f} {6:.6f}\n"
      "--------------------\n",
      server ? "* Waiting for client to connect... *\n" : "", port, server ? "" : " TX depth : 128\n", own, other, gbit,
      gbit / 8e3, server ? other * 256 + own : own * 256 + other, server ? 1 : 2, server ? 2 : 1);
}

}  // namespace fabricvet::import
