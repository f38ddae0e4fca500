#pragma once

// One run of another tool, converted to our definitions but still in its own device numbers.

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "model/log.hpp"
#include "model/measurement.hpp"

namespace fabricvet::import {

/// A GPU as the log lists it. All but the number may be empty.
struct Device {
  std::string host;
  std::int32_t number = 0;
  std::string model;
  std::string pci;   ///< As Rank::pci, if the log has a whole address; else whatever it has, such as "0x27".
  std::string port;  ///< For an end of a perftest run: its RDMA device, and its LID or GID as a name.
  std::string address;
};

/// A Measurement in small, for a log may hold millions.
struct Figure {
  Case what;
  /// Indices into Transcript::devices, as a Task's ranks are into the inventory's. -1 for a collective, which all the
  /// devices take part in, and whose scope is set later.
  std::int32_t src = -1;
  std::int32_t dst = -1;
  std::int32_t ranks = -1;
  std::int64_t wrong_bytes = -1;  ///< Above 0 makes the row corrupt; -1 if the tool did not check.
  double gbps = kUnknown;
  double busbw_gbps = kUnknown;
  double time_us = kUnknown;
  double enqueue_us = kUnknown;
  double p99_us = kUnknown;
};

struct Transcript {
  Tool tool = Tool::none;
  std::string version;
  std::int64_t line = 1;
  std::string host;      ///< For devices that name none. Parsers need not set it.
  std::string settings;  ///< As in a Log. The stream sets those of the shell.
  /// For perftest and OSU, the end that printed the log and then the other.
  /// Else those that the log lists, and those that only its tables name. Empty for a collective's table alone.
  std::vector<Device> devices;
  std::map<std::pair<int, int>, bool> peer_access;  ///< By indices into `devices`, as far as the log says.
  std::deque<Figure> figures;
  std::vector<LogEvent> events;  ///< Their `log` is set later.

  /// Where several processes each ran alone and printed into one stream: the host of each.
  std::vector<std::string> processes;
  std::int32_t unplaced = 0;  ///< Its number among such processes, if it may have run on any of its devices' hosts.
  std::string connection;     ///< The same in what both sides of a perftest run print.
  bool by_server = false;
  bool on_one_host = false;  ///< Both ends were, by the command line.
  bool foreign = false;      ///< A test of the tool that is not read. Its first event says so.
};

}  // namespace fabricvet::import
