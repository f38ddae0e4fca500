#include "import/common/lines/shapes.hpp"

#include <algorithm>
#include <string>

#include "model/names.hpp"

namespace fabricvet::import {

bool has_any_shape(std::string_view text, std::initializer_list<std::string_view> shapes) {
  return std::any_of(shapes.begin(), shapes.end(), [&](std::string_view shape) { return take_shape(text, shape); });
}

bool is_tool_word(std::string_view word) {
  constexpr auto kToolWords =
      words("nccl", "nccltests", "nccltest", "rccl", "nvbandwidth", "nvbw", "nvb", "p2p", "p2ptest", "p2pblt", "p2pbw",
            "p2pbandwidthlatencytest", "p2pbandwidth", "bandwidthtest", "bandwidth", "bwtest", "bw", "latency", "cuda",
            "test", "tests", "perf", "all", "reduce", "gather", "scatter", "allreduce", "allgather", "reducescatter",
            "broadcast", "alltoall", "alltoallv", "sendrecv", "hypercube", "h2d", "d2h", "d2d", "htod", "dtoh", "dtod",
            "pinned", "pageable", "shmoo", "log", "logs", "out", "output", "stdout", "stderr", "err", "result",
            "results", "txt", "text", "json", "md", "csv", "test_info");
  return std::find(kToolWords.begin(), kToolWords.end(), lowercase(word)) != kToolWords.end();
}

std::string_view lone_name(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(' '));
  std::string_view rest = text.substr(name.size());
  take_shape(rest, "_(9)");
  const bool fits = rest.empty() && !name.empty() && name.size() < 256 && is_alphanumeric(name.front()) &&
                    std::all_of(name.begin(), name.end(),
                                [](char c) { return is_host_character(c) || c == '[' || c == ']' || c == ','; });
  return fits ? name : std::string_view();
}

std::string_view host_announced(std::string_view text) {
  if (std::count(text.begin(), text.end(), ' ') > 8) return {};
  for (const std::string_view label :
       {"Hostname:_", "hostname:_", "Host:_", "host:_", "Node:_", "node:_", "Running on_"})
    take_shape(text, label);
  return looks_like_host(lone_name(text)) ? lone_name(text) : std::string_view();
}

bool is_dashes(std::string_view text) {
  return text.size() >= 10 && text.find_first_not_of('-') == std::string_view::npos;
}

bool looks_like_host(std::string_view word) {
  if (word.empty() || word.size() > 253 || !std::all_of(word.begin(), word.end(), is_host_character)) return false;
  if (!is_any_letter(word.front()) || !is_alphanumeric(word.back())) return false;
  // A capital begins a sentence or a model such as A100-SXM4, unless a number follows a word: DGX-01, Node7.
  if (!is_small_letter(word.front()) && !(has_any_shape(word, {"@@@"}) && is_decimal(word.back()))) return false;
  if (has_any_shape(word, {"v9.9", "a9$", "h9$", "v9$", "run9$", "test9$", "RTX", "GPU9$", "Run9$", "Test9$"}))
    return false;
  if (is_tool_word(word.substr(word.find_last_of("._-") + 1))) return false;
  return word.find_first_of("0123456789-") != std::string_view::npos;
}

}  // namespace fabricvet::import
