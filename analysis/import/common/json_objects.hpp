#pragma once

#include <functional>
#include <string>

#include "import/common/parser.hpp"

namespace fabricvet::import {

/// Parts the JSON objects in a log from the text around them.
class JsonObjects {
 public:
  using OnObject = std::function<void(std::string_view text, std::int64_t line)>;

  JsonObjects(std::function<void(const Line&)> on_text, OnObject on_object)
      : on_text_(std::move(on_text)), on_object_(std::move(on_object)) {}

  /// Throws UsageError for an object past the limit.
  void take(const Line& line);
  /// Passes on the open object, if any, cut short as it is.
  void flush();

 private:
  [[nodiscard]] bool goes_on_with(std::string_view text) const;
  /// Adds text to the open object, and returns what follows its end.
  std::string_view collect(std::string_view text);

  std::function<void(const Line&)> on_text_;
  OnObject on_object_;
  std::string object_;
  std::int64_t first_line_ = 0;
  std::int64_t depth_ = 0;
};

}  // namespace fabricvet::import
