#include "import/common/hosts/pair_names.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <span>

#include "import/common/hosts/node_names.hpp"
#include "import/common/lines/shapes.hpp"
#include "model/names.hpp"

namespace fabricvet::import {
namespace {

using NameWords = std::vector<std::string_view>;

bool is_about_test(std::string_view word) {
  constexpr auto kWords = words("ib", "rdma", "write", "read", "send", "lat", "perftest", "osu", "bibw", "mbw", "mr",
                                "multi", "client", "server", "clt", "srv", "from", "pair", "pairs", "and");
  return is_tool_word(word) || std::find(kWords.begin(), kWords.end(), lowercase(word)) != kWords.end();
}

/// The words that may be parts of hosts' names. An empty one stands for "to".
NameWords name_words(std::string_view name, std::vector<std::string>& ports) {
  NameWords found;
  while (!name.empty()) {
    std::string_view rest = name;
    for (const std::string_view family :
         {"mlx4_", "mlx5_", "mlx5_bond_", "mlx5_ib", "ionic_", "bnxt_re", "hfi1_", "irdma", "erdma_", "rxe"}) {
      std::string_view number = name.substr(std::min(family.size(), name.size()));
      if (!name.starts_with(family) || !take_shape(number, "9")) continue;
      ports.emplace_back(name.substr(0, name.size() - number.size()));
      rest = number;
    }
    const std::string_view word =
        rest.substr(0, std::find_if_not(rest.begin(), rest.end(), is_alphanumeric) - rest.begin());
    if (word == "to" || word == "vs") {
      found.emplace_back();
    } else if (!word.empty() && !is_about_test(word)) {
      found.push_back(word);
    }
    name = rest.substr(std::min(rest.size(), word.size() + 1));
  }
  return found;
}

/// The words with the marks that followed them in the name.
std::string joined(std::span<const std::string_view> some) {
  std::string name;
  for (const std::string_view& word : some) {
    if (!word.empty()) name.append(name.empty() ? word : std::string_view(std::prev(word.data()), word.size() + 1));
  }
  return name;
}

/// Two names side by side that differ only in their digits, such as gpu-a-01 and gpu-a-07, or two IP addresses.
std::vector<std::string> siblings_in(std::span<const std::string_view> all) {
  for (std::size_t length = all.size() / 2; length > 0; --length) {
    for (std::size_t first = 0; first + 2 * length <= all.size(); ++first) {
      const std::string a = joined(all.subspan(first, length));
      const std::string b = joined(all.subspan(first + length, length));
      const bool is_name = looks_like_host(a) || has_any_shape(a, {"9.9.9.9$"});
      if (is_name && (a == b || are_siblings(a, b))) return {a, b};
    }
  }
  return {};
}

std::vector<std::string> hosts_in(NameWords all) {
  const auto to = std::find(all.begin(), all.end(), std::string_view());
  std::vector<std::string> sides{joined({all.begin(), to}), joined({to, all.end()})};
  std::erase(all, std::string_view());
  if (std::vector<std::string> two = siblings_in(all); !two.empty()) return two;
  if (!sides[0].empty() && !sides[1].empty()) return sides;
  if (all.size() == 2 && looks_like_host(all[0]) && looks_like_host(all[1])) return {all.begin(), all.end()};
  const std::string whole = joined(all);
  if (looks_like_host(whole) && is_decimal(whole.back())) return {whole};
  return {};
}

}  // namespace

std::vector<NamedEnds> ends_in_names(const std::vector<LogFile>& files) {
  std::vector<NamedEnds> all(files.size());
  std::map<std::size_t, std::vector<std::string>> two_words;
  std::array<std::set<std::string>, 2> at_place;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::filesystem::path path = files[i].name;
    NamedEnds& ends = all[i];
    // A pair may have a folder of its own.
    for (const std::string& name : {path.filename().string(), path.parent_path().filename().string()}) {
      if (!ends.rest.empty()) break;
      const NameWords some = name_words(name, ends.ports);
      ends.rest = joined(some);
      ends.hosts = hosts_in(some);
      if (some.size() != 2 || ends.hosts.size() == 2 || some[0].empty() || some[1].empty()) continue;
      for (const std::size_t place : {0, 1}) at_place.at(place).insert(two_words[i].emplace_back(some[place]));
    }
    if (ends.rest.empty()) ends.rest = path.stem().empty() ? "log" : path.stem().string();
  }
  const auto is_at_both = [&](const std::string& word) {
    return is_any_letter(word.front()) && at_place[1].contains(word);
  };
  if (std::any_of(at_place[0].begin(), at_place[0].end(), is_at_both)) {
    for (auto& [file, hosts] : two_words) all[file].hosts = std::move(hosts);
  }
  return all;
}

}  // namespace fabricvet::import
