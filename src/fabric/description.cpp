#include "fabric/description.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>
#include <unordered_set>

#include "fabric/formats/formats.hpp"
#include "fabric/identity.hpp"
#include "input/file.hpp"

namespace fabricvet::fabric {
namespace {

struct Reader {
  Format format;
  bool (*begins)(std::string_view line);  ///< Whether only this format has such a line.
  void (*read)(const Text&, Description&);
};

constexpr std::array kReaders{
    Reader{Format::ibnetdiscover, begins_ibnetdiscover, read_ibnetdiscover},
    Reader{Format::ports, begins_ports, read_ports},
    Reader{Format::iblinkinfo, begins_iblinkinfo, read_iblinkinfo},
    Reader{Format::topo, begins_topo, read_topo},
    Reader{Format::slurm, begins_slurm_conf, read_slurm_conf},
    Reader{Format::slurm, begins_slurm_yaml, read_slurm_yaml},
    Reader{Format::spreadsheet, begins_spreadsheet, read_spreadsheet},
};

Reader reader_for(const Text& text) {
  constexpr std::size_t kLinesSearched = 1000;

  for (const Line& line : text.lines().first(std::min(text.lines().size(), kLinesSearched))) {
    for (const Reader& reader : kReaders) {
      if (reader.begins(line.text.substr(0, kBytesSearched))) return reader;
    }
  }
  return {Format::switch_map, nullptr, read_switch_map};
}

/// A plan may list a cable from both of its ends.
void drop_repeats(std::vector<Cable>& cables) {
  std::unordered_set<std::string> seen;
  std::erase_if(cables, [&](const Cable& cable) {
    const std::string a = end_key(cable.a);
    const std::string b = end_key(cable.b);
    return !seen.insert(std::min(a, b) + '\n' + std::max(a, b)).second;
  });
}

}  // namespace

void add_cable(const Text& text, Cable cable, Description& description) {
  for (const CableEnd* end : {&cable.a, &cable.b}) {
    if (std::max({end->device.size(), end->port.size(), end->place.size(), end->model.size()}) > kLongestName)
      text.refuse(cable.line, fmt::format("a name is longer than the limit of {} bytes.", kLongestName));
  }
  if (description.cables.size() == kMostCables)
    text.refuse(cable.line, fmt::format("there are more cables than the limit of {}.", kMostCables));
  description.cables.push_back(std::move(cable));
}

Description parse_description(std::string_view plain_text, const std::string& name) {
  const Text text(plain_text, name);
  const Reader reader = reader_for(text);
  Description description{.name = name, .format = reader.format};
  reader.read(text, description);
  if (description.cables.empty() && description.blocks.empty() && reader.format != Format::switch_map)
    text.refuse(text.lines().back().number, "the file ends before its first cable.");
  for (Cable& cable : description.cables) {
    if (cable.a.is_switch() && !cable.b.is_switch()) std::swap(cable.a, cable.b);
  }
  if (description.source() == CableSource::plan) drop_repeats(description.cables);
  return description;
}

Description read_description(const std::filesystem::path& path) {
  return parse_description(input::read_small_file(path, kLargestDescription), path.string());
}

void require_likely(const Description& description) {
  if (description.format != Format::switch_map) return;
  const auto refuse = [&](int line) {
    refuse_line(description.name, line, fmt::format("this is not a fabric description. {}", kKnownFormats));
  };
  std::set<std::string_view> switches;
  std::size_t numbered = 0;
  for (const Cable& cable : description.cables) {
    const std::string& node = cable.a.device;
    const bool is_figure = node.find_first_not_of("0123456789.+-") == std::string::npos;
    if (is_figure || node.ends_with(':') || cable.a.port.ends_with(':')) refuse(cable.line);
    numbered += node.find_first_of(kDigits) == std::string::npos ? 0 : 1;
    switches.insert(cable.b.device);
  }
  const std::size_t cables = description.cables.size();
  if (switches.size() == cables || 2 * numbered < cables) refuse(cables == 0 ? 1 : description.cables.front().line);
}

}  // namespace fabricvet::fabric
