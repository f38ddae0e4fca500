#include "verbs/settings.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "model/round.hpp"
#include "model/units.hpp"

namespace fabricvet::verbs {
namespace {

constexpr GidBytes kIpv4Prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr int kIpv4PrefixBits = 96;
constexpr GidBytes kLinkLocalPrefix{0xfe, 0x80};

int number_or(const std::string& text, int otherwise, int least, int most) {
  char* end = nullptr;
  const long number = std::strtol(text.c_str(), &end, 0);
  return end == text.c_str() || number < least || number > most ? otherwise : static_cast<int>(number);
}

bool begins_with(const GidBytes& address, const GidBytes& prefix, int bits) {
  for (int bit = 0; bit < bits; ++bit) {
    if (((address.at(bit / 8) ^ prefix.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

/// From "10.1.0.0/16".
void read_range(const std::string& text, Settings& settings) {
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos) return;
  const int skipped = settings.ipv6 ? 0 : kIpv4PrefixBits;
  const int bits = number_or(text.substr(slash + 1), -1, 0, 128 - skipped);
  settings.range = kIpv4Prefix;
  if (bits >= 0 && inet_pton(settings.ipv6 ? AF_INET6 : AF_INET, text.substr(0, slash).c_str(),
                             &settings.range.at(skipped / 8)) == 1)
    settings.range_bits = skipped + bits;
}

}  // namespace

Settings read_settings(const std::function<std::string(const char*)>& value_of) {
  Settings settings{.library = value_of("NCCL_IBVERBS_LIB"), .ipv6 = value_of("NCCL_IB_ADDR_FAMILY") == "AF_INET6"};
  const auto read = [&](const char* name, int& value, int most) { value = number_or(value_of(name), value, 0, most); };
  read("NCCL_IB_GID_INDEX", settings.gid_index, 255);
  read("NCCL_IB_ROUTABLE_FLID_GID_INDEX", settings.routable_gid_index, 255);
  read("NCCL_IB_ROCE_VERSION_NUM", settings.roce_version, 2);
  read("NCCL_IB_TC", settings.traffic_class, 255);
  read("NCCL_IB_SL", settings.service_level, 15);
  read("NCCL_IB_PKEY", settings.pkey_index, 0xffff);
  settings.queue_pairs = number_or(value_of("NCCL_IB_QPS_PER_CONNECTION"), 1, 1, kMostQueuePairs);
  settings.relaxed_ordering = number_or(value_of("NCCL_IB_PCI_RELAXED_ORDERING"), 2, 0, 2) != 0;
  read_range(value_of("NCCL_IB_ADDR_RANGE"), settings);
  return settings;
}

bool Gid::is_set() const { return bytes != GidBytes{} && bytes != kLinkLocalPrefix; }

int choose_gid(const Settings& settings, bool roce, int entries, const std::function<Gid(int)>& entry_at) {
  if (!roce) {
    const int routable = settings.routable_gid_index;
    return routable < entries && entry_at(routable).routable_lid() != 0 ? routable : 0;
  }
  if (settings.gid_index >= 0) return settings.gid_index;
  int other_version = 0;
  for (int index = 0; index < entries; ++index) {
    const Gid gid = entry_at(index);
    if (!gid.is_set() || begins_with(gid.bytes, kLinkLocalPrefix, 64) ||
        begins_with(gid.bytes, kIpv4Prefix, kIpv4PrefixBits) == settings.ipv6 ||
        !begins_with(gid.bytes, settings.range, settings.range_bits))
      continue;
    if (gid.roce_version == settings.roce_version) return index;
    if (other_version == 0) other_version = index;
  }
  return other_version;
}

double seconds_to_give_up(int ack_timeout) { return 2 * (kRetries + 1) * std::ldexp(4.096e-6, ack_timeout); }

std::uint64_t pieces_for(std::uint64_t bytes, std::uint64_t queue_pairs, std::uint64_t longest_message,
                         double operation_s) {
  constexpr std::uint64_t kShortest = 32 * kKiB;
  constexpr std::uint64_t kMost = 32;
  constexpr double kSlowSeconds = 0.1;  // Quicker ones stay whole: a software port takes a while to accept each piece.
  const std::uint64_t longest = std::min<std::uint64_t>(8 * kMiB, longest_message) * queue_pairs;
  const std::uint64_t wanted = operation_s > 0 && operation_s < kSlowSeconds ? 1 : kMost;
  return std::max((bytes + longest - 1) / longest, std::min(wanted, bytes / kShortest) / queue_pairs);
}

int ack_timeout_for(double timeout_s) {
  constexpr int kShortest = 14;  // 67 ms, as perftest has it.
  int exponent = 18;             // 1.1 s, which outlasts any congestion.
  while (exponent > kShortest && seconds_to_give_up(exponent) > timeout_s) --exponent;
  return exponent;
}

}  // namespace fabricvet::verbs
