#include "nccl_log/parse.hpp"

#include <array>
#include <charconv>
#include <span>

#include "nccl_log/text.hpp"

namespace fabricvet::nccl_log {
namespace {

/// Reads a message from left to right. A step that does not match returns false and consumes nothing.
struct Cursor {
  std::string_view rest;

  bool skip(std::string_view word) {
    if (!rest.starts_with(word)) return false;
    rest.remove_prefix(word.size());
    return true;
  }

  bool until(std::string_view mark, std::string& before) {
    const auto at = rest.find(mark);
    if (at == std::string_view::npos) return false;
    before = rest.substr(0, at);
    rest.remove_prefix(at + mark.size());
    return true;
  }

  bool past(std::string_view mark) {
    const auto at = rest.find(mark);
    if (at == std::string_view::npos) return false;
    rest.remove_prefix(at + mark.size());
    return true;
  }

  bool number(int& value) {
    if (rest.starts_with('-')) return false;
    const auto result = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (result.ec != std::errc()) return false;
    rest.remove_prefix(result.ptr - rest.data());
    return true;
  }
};

/// "P2P/CUMEM/read", "SHM/direct/direct", "NET/IB/3(5)/GDRDMA/Shared": 3 is the NIC, 5 the rank that lends it.
bool read_transport(Cursor in, Connection& link) {
  std::string kind;
  if (!in.until("/", kind)) return false;
  link.transport = kind;
  if (kind == "SHM") return true;
  if (kind != "NET" && kind != "COLLNET") {
    link.transport += '/';
    link.transport += in.rest.starts_with("indirect") ? "indirect" : in.rest;
    return true;
  }
  if (!in.until("/", link.network) || !in.number(link.device)) return false;
  link.transport += '/' + link.network;
  if (contains(in.rest, "/GDRDMA")) link.transport += "/GDRDMA";
  if (in.rest.starts_with('(')) link.transport += "/PXN";
  return true;
}

/// " [0]mlx5_0:1/IB [1]={[1] mlx5_1:1/IB, [2] mlx5_2:1/IB} [RO]; OOB ...". A device's number is its place in the
/// list: after a merged device, the numbers in brackets count ports instead.
std::vector<Device> listed_devices(const std::string& network, std::string_view list) {
  std::vector<Device> devices;
  Cursor in{list.substr(0, list.find(';'))};
  for (int printed = 0; in.past("[") && in.number(printed) && in.skip("]");) {
    Device device{network, static_cast<int>(devices.size()), ""};
    if (std::string ports; in.skip("={") && in.until("}", ports)) {
      Cursor port{ports};
      for (std::string name; port.past("] ") && port.until(":", name);) {
        device.name += (device.name.empty() ? "" : "+") + name;
      }
    } else if (!in.until(":", device.name)) {
      break;
    }
    devices.push_back(device);
  }
  return devices;
}

/// Older versions print the position in `names`, and later ones the name.
std::string spelled(const std::string& word, std::span<const std::string_view> names) {
  int position = 0;
  if (Cursor{word}.number(position) && position < std::ssize(names)) return std::string(names[position]);
  return word;
}

}  // namespace

std::string_view info_message(std::string_view line) {
  Cursor in{line};
  return in.past(" NCCL INFO ") ? in.rest : std::string_view();
}

std::optional<Connection> parse_link(std::string_view message) {
  Cursor in{message};
  Connection link;
  if (in.skip("CollNet ")) {
    link.index = 0;
    if (!in.number(link.channel)) return std::nullopt;
  } else {
    if (!in.skip("Channel ") || !in.number(link.channel)) return std::nullopt;
    if (in.skip("/") && !in.number(link.index)) return std::nullopt;
    if (!in.skip(" : ") || !in.number(link.from) || !in.past(" -> ") || !in.number(link.to)) return std::nullopt;
  }
  if (!in.past(" via ") || !read_transport(in, link)) return std::nullopt;
  return link;
}

std::vector<Device> parse_devices(std::string_view message) {
  Cursor in{message};
  Device device;
  if (!in.skip("NET/") || !in.until(" : ", device.network)) return {};
  if (in.skip("Using")) return listed_devices(device.network, in.rest);
  const bool made =
      in.skip("Made virtual device [") && in.number(device.number) && in.skip("] name=") && in.until(" ", device.name);
  if (made) return {device};
  // NCCL itself prints this one for every network, so it names a plugin's devices too.
  const bool probed = in.skip("GPU Direct RDMA ") && in.past(" for HCA ") && in.number(device.number) &&
                      in.skip(" '") && in.until("'", device.name);
  if (probed) return {device};
  return {};
}

std::optional<Tuning> parse_tuning(std::string_view message) {
  static constexpr std::array<std::string_view, 7> kAlgorithms{
      "TREE", "RING", "COLLNET_DIRECT", "COLLNET_CHAIN", "NVLS", "NVLS_TREE", "PAT"};
  static constexpr std::array<std::string_view, 3> kProtocols{"LL", "LL128", "SIMPLE"};
  Cursor in{message};
  Tuning tuning;
  if (in.past(" [Symmetric]: ") && in.past(" Bytes -> Kernel ") && in.until(" nchannels ", tuning.protocol)) {
    tuning.algorithm = kSymmetric;
    in.number(tuning.channels);
    return tuning;
  }
  if (!in.past(" Bytes -> Algo ") || !in.until(" proto ", tuning.algorithm) || !in.until(" ", tuning.protocol)) {
    return std::nullopt;
  }
  tuning.algorithm = spelled(tuning.algorithm, kAlgorithms);
  tuning.protocol = spelled(tuning.protocol, kProtocols);
  int low = 0;
  int high = 0;
  if (in.skip("channel{Lo..Hi}={") && in.number(low) && in.skip("..") && in.number(high)) {
    tuning.channels = high - low + 1;
  }
  return tuning;
}

std::optional<int> parse_ranks(std::string_view message) {
  Cursor in{message};
  int ranks = 0;
  if (contains(message, "- Init ") && in.past(" nranks ") && in.number(ranks)) return ranks;
  return std::nullopt;
}

}  // namespace fabricvet::nccl_log
