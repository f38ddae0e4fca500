#include "import/common/lines/lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "input/encoding.hpp"
#include "model/error.hpp"
#include "model/units.hpp"

namespace fabricvet::import {
namespace {

constexpr std::size_t kChunk = std::size_t{1} << 16U;

void refuse_other_formats(std::string_view head) {
  if (head.empty()) throw UsageError("it is empty.");
  if (head.starts_with("\x89HDF"))
    throw UsageError("it is an HDF5 file, not a log. Give results to 'fabricvet check'.");
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kPacked{{{"\x1f\x8b", "gzip"},
                                                                                  {"\x28\xb5\x2f\xfd", "zstd"},
                                                                                  {"\xfd\x37zXZ", "xz"},
                                                                                  {"BZh9", "bzip2"},
                                                                                  {"PK\3\4", "zip"}}};
  for (const auto& [magic, program] : kPacked) {
    if (head.starts_with(magic)) throw UsageError(fmt::format("it is compressed with {}. Unpack it first.", program));
  }
  if (head.size() > 262 && head.substr(257).starts_with("ustar")) {
    throw UsageError("it is a tar archive. Unpack it first.");
  }
}

/// NULs do not count: a crash or a log rotation leaves runs of them in a good log.
void refuse_binary(std::string_view head) {
  const auto odd =
      std::count_if(head.begin(), head.end(), [](char c) { return (c > 0 && c < '\a') || (c > '\x0f' && c < '\x1a'); });
  if (head.starts_with("\177ELF") || (odd > 4 && odd > std::ssize(head) / 50)) {
    throw UsageError("it is not a text file.");
  }
}

class LineSplitter {
 public:
  explicit LineSplitter(const std::function<void(RawLine&)>& each) : each_(&each) {}

  void feed(std::string_view text) {
    while (!text.empty()) {
      const auto plain = static_cast<std::size_t>(
          std::find_if(text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r' || c == '\0'; }) -
          text.begin());
      if (plain > 0) append(text.substr(0, plain));
      if (plain == text.size()) return;
      if (text[plain] == '\r') ++returns_;
      if (text[plain] == '\n') {
        returns_ = 0;
        emit();
      }
      text.remove_prefix(plain + 1);
    }
  }

  void finish() {
    line_.cut = line_.cut || returns_ == 0;
    if (!line_.text.empty()) emit();
  }

 private:
  void append(std::string_view text) {
    for (; returns_ > 0; --returns_) emit();
    if (line_.cut) return;
    const bool was_short = line_.text.size() <= kLongestLine;
    line_.text += text;
    if (line_.text.size() > kLargestJson) {
      line_.cut = true;
    } else if (was_short && line_.text.size() > kLongestLine && line_.text.find('"') >= kLongestLine) {
      line_.text.resize(kLongestLine);
      line_.cut = true;
    }
  }

  // Each line has its own encoding, for logs are often put together from several sources.
  void emit() {
    std::string& text = line_.text;
    if (std::any_of(text.begin(), text.end(), [](unsigned char c) { return c > 0x7f; })) {
      std::optional<std::string> valid = utf8_.whole(text);
      text = input::with_plain_spaces(valid ? std::move(*valid) : windows_.leniently(text, 1));
    }
    ++line_.number;
    (*each_)(line_);
    text.clear();
    line_.cut = false;
  }

  const std::function<void(RawLine&)>* each_;
  input::Decoder utf8_{"UTF-8"};
  input::Decoder windows_{"WINDOWS-1252"};
  RawLine line_;
  std::int64_t returns_ = 0;  ///< Each ends a line, unless a line feed follows: terminals write "\r\r\n".
};

}  // namespace

std::string too_large(std::int64_t limit) {
  return fmt::format("it is larger than the limit of {} for one log. Split it, or drop its debug lines.",
                     format_size(limit));
}

void for_each_line(std::istream& in, std::int64_t limit, const std::function<void(RawLine&)>& each) {
  LineSplitter splitter(each);
  std::optional<input::Decoder> wide;
  std::string buffer(kChunk, '\0');
  std::string undecoded;
  std::int64_t total = 0;
  do {
    in.read(buffer.data(), std::ssize(buffer));
    if (in.bad()) throw UsageError("reading it failed.");
    std::string_view chunk(buffer.data(), static_cast<std::size_t>(in.gcount()));
    const bool first = total == 0;
    total += std::ssize(chunk);
    if (total > limit) throw UsageError(too_large(limit));
    if (first) {
      refuse_other_formats(chunk);
      if (const char* encoding = input::utf16_of(chunk)) wide.emplace(encoding);
    }
    std::string decoded;
    if (wide) {
      decoded = wide->leniently(undecoded.append(chunk), 2);
      chunk = decoded;
    }
    if (first) refuse_binary(chunk);
    splitter.feed(chunk);
  } while (in);
  splitter.finish();
}

}  // namespace fabricvet::import
