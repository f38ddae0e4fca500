#include "import/common/command_line.hpp"

#include <algorithm>

#include "import/common/lines/shapes.hpp"
#include "import/common/words.hpp"
#include "model/names.hpp"

namespace fabricvet::import {
namespace {

std::string_view host_at_start(std::string_view text) {
  return text.substr(0, std::find_if_not(text.begin(), text.end(), is_host_character) - text.begin());
}

/// From "root@node01:~#", "[me@node01 ~]$" or "node01:~ #"; ssh names another, and a launcher may use any.
std::string_view host_of(const std::vector<std::string_view>& words) {
  std::string_view host;
  bool by_ssh = false;
  for (std::string_view word : words) {
    constexpr auto kLaunchers = fabricvet::words("srun", "mpirun", "mpiexec", "kubectl", "oc", "pdsh", "clush");
    if (std::find(kLaunchers.begin(), kLaunchers.end(), word) != kLaunchers.end()) return {};
    if (word == "ssh") host = {};
    const std::size_t at = word.find('@');
    if (host.empty() && at != std::string_view::npos) host = host_at_start(word.substr(at + 1));
    if (host.empty() && (by_ssh ? looks_like_host(word) : contains(word, ":~") || contains(word, ":/")))
      host = host_at_start(word);
    by_ssh = by_ssh || word == "ssh";
  }
  return host == "localhost" ? std::string_view() : host;
}

}  // namespace

std::optional<CommandLine> command_in(std::string_view text, bool (*is_program)(std::string_view name)) {
  if (!contains(text, "_")) return std::nullopt;
  const auto words = words_of(text);
  const auto name_of = [](std::string_view word) { return word.substr(word.find_last_of("/(\"'#$") + 1); };
  const auto found = std::find_if(words.rbegin(), words.rend(), [&](auto word) { return is_program(name_of(word)); });
  if (found == words.rend()) return std::nullopt;
  const auto end = std::find_if(found.base(), words.end(), [](std::string_view word) {
    return word.find_first_of("|>&;#") != std::string_view::npos;
  });
  CommandLine command{
      .launcher = {words.begin(), found.base() - 1}, .program = name_of(*found), .arguments = {found.base(), end}};
  command.host = host_of(command.launcher);
  return command;
}

}  // namespace fabricvet::import
