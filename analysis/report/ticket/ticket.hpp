#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "model/run.hpp"
#include "model/verdict.hpp"

namespace fabricvet::report {

enum class DeviceClass : std::uint8_t { node, gpu, port, fabric_switch };

/// One thing that a technician or vendor asks of a device.
struct Fact {
  std::string key;
  std::string value;  ///< Empty if it is not known.
  /// Why it may be missing. Empty for one that many devices lack, whose absence is then not worth a word.
  std::string why_unknown = {};
};

struct NamedCounter {
  std::string name;
  Counter counts;
};

struct Device {
  DeviceClass kind = DeviceClass::node;
  std::string name;  ///< "node03", "node03 GPU 5", "node03 mlx5_5", "leaf02".
  std::string node;  ///< Empty for a switch.
  std::vector<Fact> facts;
  std::vector<NamedCounter> counters;  ///< Those that could be read.
};

/// All that is known of one failed part.
struct Ticket {
  PartKind part = PartKind::node;
  std::string node;  ///< Empty unless the part lies in one node.
  std::string title;
  std::vector<Finding> findings;    ///< Its failures, worst first, and then its warnings.
  std::vector<Device> devices;      ///< The nodes first.
  std::vector<std::string> xids;    ///< Of all GPUs of its nodes: "node03 GPU 5: Xid 79 at 2025-03-01T08:00:12Z".
  bool xids_watched = false;        ///< All those GPUs were watched to the end, so that there were no others.
  std::vector<std::string> unread;  ///< What could not be read, and why, as sentences.
  std::string started;              ///< As "2025-03-01T08:00:12Z", or empty, as are the next two.
  std::string ended;
  std::string seen;  ///< When the telling figure was taken.
  std::string job;   ///< Slurm's.
  std::string command;
};

/// One for each failed part, worst first. With `nodes`, only those that name one of them.
std::vector<Ticket> tickets_of(const Run& run, const Verdict& verdict, const std::vector<std::string>& nodes = {});

void write_tickets_text(const Run& run, const std::vector<Ticket>& tickets, std::ostream& out);
void write_tickets_json(const Run& run, const std::vector<Ticket>& tickets, std::ostream& out);
/// A row for each GPU, port or switch of each ticket, or for each node if it has none of those.
void write_tickets_csv(const Run& run, const std::vector<Ticket>& tickets, std::ostream& out);

}  // namespace fabricvet::report
