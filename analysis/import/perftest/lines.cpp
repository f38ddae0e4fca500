#include "import/perftest/lines.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "import/common/command_line.hpp"
#include "import/common/lines/shapes.hpp"
#include "import/common/words.hpp"
#include "model/names.hpp"

namespace fabricvet::import::perftest {
namespace {

constexpr auto kPrograms =
    words("ib_write_bw", "ib_read_bw", "ib_send_bw", "ib_write_lat", "ib_read_lat", "ib_send_lat");
constexpr auto kErrors = words("Unable to init the socket connection", "Unable to open file descriptor for socket",
                               "Unable to find the Infiniband/RoCE device", "Couldn't get context for the device",
                               "Completion with error at", "Failed to complete run_iter",
                               "Failed to exchange data between", "Unable to perform rdma_",
                               "Unable to Connect the HCA", "Couldn't create IB resources", "Did not get Message for");

bool is_program(std::string_view name) {
  return std::find(kPrograms.begin(), kPrograms.end(), name) != kPrograms.end();
}

bool takes_value(std::string_view option) {
  return option.size() == 2 ? option[0] == '-' && contains("cdDfiIlLmMnopqQrsStTuwxy", option.substr(1))
                            : option == "--ib-dev" || option == "--connection" || option == "--source_ip" ||
                                  option == "--out_json_file";
}

}  // namespace

std::optional<Command> command_of(std::string_view text) {
  const std::optional<CommandLine> line = command_in(text, is_program);
  if (!line) return std::nullopt;
  Command command{.host = std::string(line->host)};
  command.title = contains(line->program, "write") ? "Write" : contains(line->program, "read") ? "Read" : "Send";
  std::string_view before;
  for (const std::string_view word : line->arguments) {
    if (word == "-b" || word == "--bidirectional") command.title += " Bidirectional";
    const bool is_address = word == "localhost" || looks_like_host(word) || has_any_shape(word, {"9.9.9.9$"});
    if (!takes_value(std::exchange(before, word)) && is_address) command.server = word;
  }
  return command;
}

std::vector<std::pair<std::string, std::string_view>> settings_in(std::string_view text) {
  std::vector<std::pair<std::string, std::string_view>> settings;
  for (std::size_t colon = text.find(": "); colon != std::string_view::npos; colon = text.find(": ")) {
    const std::string_view rest = trim(text.substr(colon + 1));
    const std::string_view value = rest.substr(0, rest.find(' '));
    settings.emplace_back(trim(text.substr(0, colon)), value);
    text = rest.substr(value.size());
  }
  return settings;
}

std::optional<Heading> heading_in(std::string_view text) {
  if (!contains(text, "bytes") || !contains(text, "#iterations")) return std::nullopt;
  Heading heading;
  std::string_view before;
  for (const std::string_view word : words_of(text)) {
    const std::string_view name = word.substr(0, word.find('['));
    const std::string_view last = std::exchange(before, word);
    // These begin or end a name of two words.
    if (word == "#" || word == "BW" || word == "MsgRate" || name == "percentile" || last == "tps") continue;
    if (name == "average") heading.unit = word.substr(std::min(word.size(), name.size() + 1));
    heading.columns.emplace_back(name.ends_with("bytes") ? "MsgSize"
                                 : name == "average"     ? "BW_average"
                                 : name == "99%"         ? "percentile_99"
                                                         : name);
  }
  const bool has_figure = std::any_of(heading.columns.begin(), heading.columns.end(), [](const std::string& name) {
    return name == "BW_average" || name == "t_typical" || name == "t_avg";
  });
  return has_figure && heading.columns.front() == "MsgSize" ? std::optional(heading) : std::nullopt;
}

std::string lid_in(std::string_view text) {
  const auto all = words_of(text);
  const auto label = std::find(all.begin(), all.end(), "LID");
  if (all.end() - label < 2 || !label[1].starts_with("0x")) return {};
  const std::int64_t lid = integer_in(label[1].substr(2), 16).value_or(0);
  return lid > 0 ? fmt::format("lid-{:#x}", lid) : "";
}

std::string name_of_gid(std::string_view gid) {
  std::vector<std::int64_t> bytes;
  for (const std::string_view each : split(gid, ':')) bytes.push_back(integer_in(each).value_or(-1));
  if (bytes.size() != 16 || std::any_of(bytes.begin(), bytes.end(), [](auto byte) { return byte < 0 || byte > 255; }) ||
      std::count(bytes.begin(), bytes.end(), 0) == 16)
    return {};
  const std::span<const std::int64_t> all(bytes);
  if (bytes[0] == 0 && bytes[10] == 255 && bytes[11] == 255) return fmt::format("{}", fmt::join(all.last(4), "."));
  return fmt::format("gid-{:02x}", fmt::join(all.last(8), ""));
}

bool is_own_error(std::string_view text) {
  return std::any_of(kErrors.begin(), kErrors.end(), [&](std::string_view error) { return text.starts_with(error); });
}

}  // namespace fabricvet::import::perftest
