#include "import/common/hosts/pair_ends.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "import/common/hosts/pair_names.hpp"

namespace fabricvet::import {
namespace {

struct PairRun {
  Transcript* run;
  const NamedEnds* named;
  bool has_both_sides;  ///< Its file has, so that one host in the file's name may be either.

  [[nodiscard]] Device& own() const { return run->devices[0]; }
  [[nodiscard]] Device& other() const { return run->devices[1]; }
};

/// What each address may stand for, by all the runs that show it. Separate subnets use the same LIDs, and then nothing
/// is left.
class AddressBook {
 public:
  void narrow(const std::string& address, std::set<std::string> names) {
    if (address.empty()) return;
    const auto [known, is_new] = names_.try_emplace(address, names);
    std::erase_if(known->second, [&](const std::string& name) { return !names.contains(name); });
  }
  /// Leaves a name that is set, or that the address does not settle.
  void look_up(const std::string& address, std::string& name) const {
    const auto found = names_.find(address);
    if (name.empty() && found != names_.end() && found->second.size() == 1) name = *found->second.begin();
  }

 private:
  std::map<std::string, std::set<std::string>> names_;
};

std::vector<PairRun> pair_runs(std::vector<LogFile>& files, const std::vector<NamedEnds>& names) {
  std::vector<PairRun> runs;
  for (std::size_t i = 0; i < files.size(); ++i) {
    std::set<std::string_view> own;
    const std::size_t first = runs.size();
    for (Transcript& run : files[i].runs) {
      if (streams_messages(run.tool) && run.devices.size() == 2)
        own.insert(runs.emplace_back(PairRun{&run, &names[i], false}).own().address);
    }
    const bool both = std::any_of(runs.begin() + std::ptrdiff_t(first), runs.end(), [&](const PairRun& each) {
      return each.other().address != each.own().address && own.contains(each.other().address);
    });
    for (std::size_t each = first; each < runs.size(); ++each) runs[each].has_both_sides = both;
  }
  return runs;
}

/// The server repeats the client's figures, and tells what the client cannot see of it.
void join_sides(const std::vector<PairRun>& runs) {
  std::map<std::string_view, const PairRun*> clients;
  for (const PairRun& each : runs) {
    if (!each.run->by_server && !each.run->connection.empty()) clients[each.run->connection] = &each;
  }
  for (const PairRun& server : runs) {
    const auto found = clients.find(server.run->connection);
    if (!server.run->by_server || found == clients.end()) continue;
    const PairRun& client = *found->second;
    if (server.own().host.empty()) server.own().host = client.other().host;
    client.other() = server.own();
    server.other() = client.own();
    if (!client.run->figures.empty()) server.run->figures.clear();
  }
}

/// An address belongs to the host that a log names for it, or that all the files which show it have in their names.
void name_by_addresses(const std::vector<PairRun>& runs) {
  // What a host calls itself comes before what its partners dialled, such as an IP address.
  AddressBook own;
  for (const PairRun& each : runs) {
    if (!each.own().host.empty()) own.narrow(each.own().address, {each.own().host});
  }
  for (const PairRun& each : runs) {
    std::string name;
    own.look_up(each.other().address, name);
    if (!name.empty()) each.other().host = name;
  }
  AddressBook stated;
  AddressBook implied;
  AddressBook ports;
  for (const PairRun& each : runs) {
    for (const Device& end : each.run->devices) {
      if (!end.host.empty() && (&end == &each.own() || end.host != end.address)) stated.narrow(end.address, {end.host});
      if (!end.port.empty()) ports.narrow(end.address, {end.port});
      const std::vector<std::string>& hosts = each.named->hosts;
      if (hosts.size() == 2) implied.narrow(end.address, {hosts.begin(), hosts.end()});
    }
    if (each.named->hosts.size() == 1 && !each.has_both_sides)
      implied.narrow(each.own().address, {each.named->hosts[0]});
  }
  for (const PairRun& each : runs) {
    for (Device& end : each.run->devices) {
      stated.look_up(end.address, end.host);
      implied.look_up(end.address, end.host);
      ports.look_up(end.address, end.port);
    }
  }
}

/// Unless something says otherwise, a name has the client first.
void name_by_file(const PairRun& each) {
  const std::vector<std::string>& hosts = each.named->hosts;
  Device& own = each.own();
  Device& other = each.other();
  if (hosts.size() == 2) {
    const bool second =
        own.host.empty() && other.host.empty() ? each.run->by_server : own.host == hosts[1] || other.host == hosts[0];
    if (own.host.empty()) own.host = hosts[second ? 1 : 0];
    const std::string& named = hosts[second ? 0 : 1];
    const bool is_dialled =
        other.host.find_first_not_of("0123456789.") == std::string::npos || other.host.starts_with(named + "-");
    if (other.host.empty() || (is_dialled && own.host == hosts[second ? 1 : 0])) other.host = named;
    const std::vector<std::string>& ports = each.named->ports;
    if (other.port.empty() && ports.size() == 2) other.port = ports[ports[0] == own.port ? 1 : 0];
  } else if (hosts.size() == 1 && own.address.empty() && own.host.empty() && other.host != hosts[0]) {
    own.host = hosts[0];
  }
}

void name_the_rest(const PairRun& each) {
  Transcript& run = *each.run;
  Device& own = each.own();
  Device& other = each.other();
  if (own.host.empty()) own.host = own.address.empty() ? each.named->rest : own.address;
  const bool loops = !own.address.empty() && own.address == other.address;
  if (loops || run.on_one_host) other.host = own.host;
  if (other.host.empty() && other.address.empty() && run.figures.empty()) {
    run.devices.pop_back();
    return;
  }
  if (other.host.empty() && other.address.empty())
    run.events.push_back(
        {.line = run.line, .text = "Neither the log nor its file's name says where the other end was."});
  if (other.host.empty()) other.host = other.address.empty() ? own.host + "~peer" : other.address;
  if (run.tool == Tool::perftest) {
    if (own.port.empty()) own.port = own.address.empty() ? "port" : own.address;
    if (loops || other.port.empty()) other.port = loops || other.address.empty() ? own.port : other.address;
  }
  if (own.host != other.host || own.port != other.port) return;
  // Two ranks of one host talk through its memory, and one port to itself turns round in the card.
  other.number = run.tool == Tool::osu ? own.number + 1 : own.number;
  for (Figure& figure : run.figures) {
    if (run.tool == Tool::perftest) figure.what.route = Route::loopback;
    if (run.tool == Tool::osu) figure.what.test = is_latency(figure.what) ? Test::latency : Test::p2p;
  }
}

}  // namespace

void name_pair_ends(std::vector<LogFile>& files, const std::string& node) {
  const std::vector<NamedEnds> names = ends_in_names(files);
  const std::vector<PairRun> runs = pair_runs(files, names);
  for (const PairRun& each : runs) {
    if (each.own().host.empty())
      each.own().host = each.run->host.empty() && !each.has_both_sides ? node : each.run->host;
  }
  join_sides(runs);
  name_by_addresses(runs);
  std::for_each(runs.begin(), runs.end(), name_by_file);
  name_by_addresses(runs);
  std::for_each(runs.begin(), runs.end(), name_the_rest);
}

}  // namespace fabricvet::import
