#pragma once

// The lines of perftest's text, other than its title and rows.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fabricvet::import::perftest {

/// What the command line tells of a run.
struct Command {
  std::string host;
  std::string server;  ///< As the client was given it; empty for the server's own command.
  std::string title;   ///< As the tool would print it.
};

std::optional<Command> command_of(std::string_view text);

/// The names and values of a line such as "Dual-port : OFF  Device : mlx5_0".
std::vector<std::pair<std::string, std::string_view>> settings_in(std::string_view text);

struct Heading {
  std::vector<std::string> columns;  ///< As Cells has them.
  std::string unit;
};

std::optional<Heading> heading_in(std::string_view text);

/// "lid-0x1a" from a line with an address; empty if its LID is 0, as on Ethernet.
std::string lid_in(std::string_view text);
/// An IP address, or "gid-" and the port's GUID, from a GID as perftest prints it; empty if it is none.
std::string name_of_gid(std::string_view gid);

/// Whether it is a message with which perftest gives up, and which no other program prints.
bool is_own_error(std::string_view text);

}  // namespace fabricvet::import::perftest
