#include "cli/provenance.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <chrono>
#include <ctime>

#include "cli/gpu_access.hpp"

namespace fabricvet::cli {

std::string version_text() { return fmt::format("fabricvet {} ({})", FABRICVET_VERSION, gpu_support()); }

std::string precise_time() {
  using namespace std::chrono;
  const auto since = duration_cast<microseconds>(system_clock::now().time_since_epoch());
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:06}Z", fmt::gmtime(duration_cast<seconds>(since).count()),
                     (since % seconds(1)).count());
}

std::map<std::string, std::string> own_provenance(std::string_view command, Words words) {
  std::string line = fmt::format("fabricvet {}", command);
  for (const std::string& word : words) line += " " + shell_quoted(word);
  const std::string now = precise_time();
  return {{"command", line},
          {"version", version_text()},
          {"started", now.substr(0, now.find('.')) + "Z"},
          {"started_precisely", now}};
}

std::string default_output_name(const std::string& tag) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  return fmt::format("fabricvet-{:%Y%m%d-%H%M%S}{}{}.h5", local, tag.empty() ? "" : "-", tag);
}

}  // namespace fabricvet::cli
