#include "import/nccl_tests/lines.hpp"

#include <algorithm>
#include <limits>

#include "import/common/deaths.hpp"
#include "import/common/words.hpp"

namespace fabricvet::import::nccl {
namespace {

constexpr auto kToolFailures = words("Test CUDA failure", "Test NCCL failure", "Test HIP failure", "Test MPI failure",
                                     "Test timeout", "Cuda failure '", "NCCL failure ");

}  // namespace

std::optional<std::int64_t> value_after(Words words, std::string_view label) {
  const auto at = std::find_if(words.begin(), words.end(), [&](std::string_view word) {
    return word == label || (word.ends_with(':') && word.substr(0, word.size() - 1) == label);
  });
  return words.end() - at > 1 ? integer_in(at[1]) : std::nullopt;
}

bool Sweep::ends_with(std::int64_t size, std::int64_t ranks) const {
  if (first < 0 || limit <= first || step < (multiplies ? 2 : 1) || (multiplies && first == 0)) return true;
  std::int64_t last = first;
  if (multiplies) {
    while (last <= limit / step) last *= step;
  } else {
    last += (limit - first) / step * step;
  }
  const std::int64_t previous = multiplies ? last / step : last - step;
  return last == first || size > previous || (last - size) / 16 < ranks;
}

std::optional<Sweep> sweep_in(Words words) {
  if (words.empty() || !words[0].starts_with("nThread")) return std::nullopt;
  const auto first = value_after(words, "minBytes");
  const auto limit = value_after(words, "maxBytes");
  if (!first || !limit) return std::nullopt;
  Sweep sweep{.first = *first, .limit = *limit};
  if (const auto label = std::find(words.begin(), words.end(), "step:"); words.end() - label > 1) {
    sweep.step = integer_in(label[1].substr(0, label[1].find('('))).value_or(0);
    sweep.multiplies = contains(label[1], "factor");
  }
  return sweep;
}

std::optional<DeviceLine> device_in(Words words) {
  if (words.size() < 6 || words[0] != "Rank") return std::nullopt;
  const auto on = std::find(words.begin(), words.end(), "on");
  if (words.end() - on < 5 || on[2] != "device" || !on[4].starts_with('[') || !on[4].ends_with(']'))
    return std::nullopt;
  const auto rank = integer_in(words[1]).value_or(-1);
  const auto number = integer_in(on[3]).value_or(-1);
  if (rank < 0 || number < 0 || number > std::numeric_limits<std::int32_t>::max()) return std::nullopt;
  DeviceLine line{.rank = rank,
                  .group = value_after(words, "Group").value_or(0),
                  .device = {.host = std::string(on[1]), .number = static_cast<std::int32_t>(number)},
                  .address = on[4].substr(1, on[4].size() - 2)};
  for (auto word = on + 5; word != words.end(); ++word) {
    line.device.model.append(line.device.model.empty() ? "" : " ").append(*word);
  }
  return line;
}

std::optional<Failure> failure_in(std::string_view text) {
  for (const auto phrase : kToolFailures) {
    const auto at = text.find(phrase);
    // Prose may speak of a failure too, but names no place in the source.
    if (at != std::string_view::npos && (contains(text, ".cu") || contains(text, ": Test ")))
      return Failure{Witness::tool, std::string(text.substr(at))};
  }
  if (contains(text, ": Test failure ")) return Failure{Witness::trace, "Test failure"};
  if (const auto phrase = complaint_in(text); !phrase.empty()) return Failure{Witness::launcher, std::string(phrase)};
  return std::nullopt;
}

bool is_ellipsis(std::string_view text) {
  if (text.size() > 60 || contains(text, "Test failure")) return false;
  text.remove_prefix(std::min(text.size(), text.find_first_not_of("#[(< ")));
  const auto starts = words("..", ". .", "\xE2\x80\xA6", "\xE2\x8B\xAE", "snip", "truncated", "omitted");
  return std::any_of(starts.begin(), starts.end(), [&](auto start) { return text.starts_with(start); });
}

bool looks_like_figures(Words words) {
  std::size_t numbers = 0;
  std::size_t fractions = 0;
  for (const auto word : words) {
    if (word != "N/A" && word.find_first_not_of("0123456789.,e+-") != std::string_view::npos) continue;
    ++numbers;
    if (word.size() > 2 && word.find_first_of(".,") != std::string_view::npos && !contains(word, "..")) ++fractions;
  }
  return numbers >= 3 && fractions >= 2 && 3 * numbers >= 2 * words.size();
}

}  // namespace fabricvet::import::nccl
