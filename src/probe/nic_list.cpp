#include "probe/nic_list.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <vector>

#include "model/error.hpp"
#include "probe/text.hpp"

namespace fabricvet::probe {
namespace {

class NicList {
 public:
  struct Entry {
    std::string name;
    std::string port;  ///< Empty for any.
  };

  explicit NicList(std::string_view text) {
    const auto take = [&](char sign) {
      text = trim(text);
      const bool there = text.starts_with(sign);
      text.remove_prefix(there ? 1 : 0);
      return there;
    };
    negated_ = take('^');
    exact_ = take('=');
    for (const std::string& entry : split(text, ',')) {
      const std::vector<std::string> fields = split(entry, ':');  // A rail and a plane may follow the port.
      if (!fields.empty() && !fields.front().empty())
        entries_.push_back({fields[0], fields.size() > 1 ? fields[1] : ""});
    }
  }

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  [[nodiscard]] PortChoice match(const Entry& entry, const Nic& nic) const {
    const std::vector<std::string> name = split(nic.name, ':');
    if (!entry.port.empty() && int_of(entry.port) != (name.size() > 1 ? int_of(name[1]) : 1))
      return PortChoice::excluded;
    if (name.at(0) == entry.name) return PortChoice::named;
    return !exact_ && name[0].starts_with(entry.name) ? PortChoice::allowed : PortChoice::excluded;
  }

  [[nodiscard]] PortChoice choice_of(const Nic& nic) const {
    PortChoice best = PortChoice::excluded;
    for (const Entry& entry : entries_) best = std::max(best, match(entry, nic));
    if (!negated_ && !entries_.empty()) return best;
    return best == PortChoice::excluded ? PortChoice::allowed : PortChoice::excluded;
  }

 private:
  bool negated_ = false;
  bool exact_ = false;
  std::vector<Entry> entries_;
};

}  // namespace

void require_nic_list(const std::string& list) {
  const NicList parsed(list);
  const auto is_bad = [](const NicList::Entry& entry) { return !entry.port.empty() && int_of(entry.port) < 1; };
  if (parsed.entries().empty() || std::any_of(parsed.entries().begin(), parsed.entries().end(), is_bad)) {
    throw UsageError(
        fmt::format("--nics takes a list as NCCL_IB_HCA does, such as mlx5_0,mlx5_1:1 or ^mlx5_bond, not '{}'.",
                    list.substr(0, 64)));
  }
}

void choose_nics(std::span<const std::string> of_ranks, const std::string& option, std::span<Nic> nics) {
  for (Nic& nic : nics) {
    if (!nic.rdma) continue;
    if (!option.empty()) {
      nic.choice = NicList(option).choice_of(nic);
      if (nic.choice == PortChoice::named) nic.choice = PortChoice::required;
    } else if (nic.link_layer != "EFA" && nic.link_layer != "Slingshot") {  // Their plugins do not read the variable.
      nic.choice = PortChoice::excluded;
      for (const std::string& list : of_ranks) nic.choice = std::max(nic.choice, NicList(list).choice_of(nic));
    }
  }
}

void require_listed_nics(const std::string& option, std::span<const Nic> nics) {
  if (option.empty()) return;
  const auto refuse = [&](const std::string& problem) {
    std::set<std::string_view> names;
    for (const Nic& nic : nics) {
      if (nic.rdma) names.insert(nic.name);
    }
    throw UsageError(fmt::format("--nics {}. The job's nodes have {}.", problem,
                                 names.empty() ? "no RDMA port" : fmt::to_string(fmt::join(names, ", "))));
  };
  const NicList list(option);
  for (const NicList::Entry& entry : list.entries()) {
    if (std::none_of(nics.begin(), nics.end(),
                     [&](const Nic& nic) { return nic.rdma && list.match(entry, nic) != PortChoice::excluded; }))
      refuse(fmt::format("has '{}', which matches no RDMA port", entry.name.substr(0, 64)));
  }
  if (std::none_of(nics.begin(), nics.end(),
                   [](const Nic& nic) { return nic.rdma && nic.choice != PortChoice::excluded; }))
    refuse("leaves no port");
}

}  // namespace fabricvet::probe
