#pragma once

// YAML as people write it. Every error is a UsageError of the form "FILE, line N: cause".

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/error.hpp"
#include "model/names.hpp"

namespace fabricvet::input {

struct Tree;
class Map;

/// A scalar, list or map of a document, which it keeps alive.
class Value {
 public:
  /// `key` is what messages call it.
  Value(std::shared_ptr<const Tree> tree, std::string file, std::string key);

  [[nodiscard]] int line() const;
  [[noreturn]] void refuse(std::string_view cause) const;

  /// Keys match in any letter case, with or without '-', '_' and spaces. An unknown or repeated key is an error.
  /// Nothing at all reads as an empty map. For example: `value.map(words("nodes", "seed"))`.
  [[nodiscard]] Map map(std::span<const std::string_view> known) const;
  /// Nothing at all reads as an empty list, and anything else that is no list as a list of one.
  [[nodiscard]] std::vector<Value> list() const;

  /// Trimmed. This and those below refuse a list, a map, and a key with no value.
  [[nodiscard]] std::string text() const;
  /// true, yes, on, 1, and their opposites.
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t count(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] double number(double least, double most) const;
  /// "2" or "2:1".
  [[nodiscard]] double ratio(double least, double most) const;
  /// "10 %" or "0.1", from 0 to `most`.
  [[nodiscard]] double share(double most = 1) const;
  /// Bytes: "1GiB", "1 G", "4096". At least 1.
  [[nodiscard]] std::int64_t size() const;
  /// GB/s: "48", "48 GB/s", "400 Gb/s", "100 Mbit/s". More than 0.
  [[nodiscard]] double gbps() const;
  /// Microseconds: "5", "5 us", "1.5 ms". More than 0.
  [[nodiscard]] double microseconds() const;
  /// The index of the word among the known ones.
  [[nodiscard]] std::size_t word(std::span<const std::string_view> known) const;

  template <Named Enum>
  [[nodiscard]] Enum name() const {
    return static_cast<Enum>(word(kNames<Enum>));
  }

 private:
  /// A finite number and the rest of the text. `wanted` completes "KEY must be ...".
  [[nodiscard]] std::pair<double, std::string> quantity(std::string_view wanted) const;
  [[noreturn]] void refuse_as_not(std::string_view wanted) const;

  std::shared_ptr<const Tree> tree_;
  std::string file_;
  std::string key_;
};

/// The entries of a map in the file's order, under the known spelling of their keys.
class Map {
 public:
  using Entry = std::pair<std::string, Value>;

  Map(Value whole, std::vector<Entry> entries) : whole_(std::move(whole)), entries_(std::move(entries)) {}

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] std::optional<Value> find(std::string_view key) const;
  /// Refuses a map that lacks the key.
  [[nodiscard]] Value at(std::string_view key) const;

 private:
  Value whole_;
  std::vector<Entry> entries_;
};

/// Reads one document of at most 1 MiB, 16 levels and 200,000 values, aliases expanded. `name` is for messages.
Value load(std::string_view text, const std::string& name);

}  // namespace fabricvet::input
