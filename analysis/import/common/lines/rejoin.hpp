#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "import/common/parser.hpp"

namespace fabricvet::import {

/// nccl-tests prints a row in three pieces, and NCCL's debug text may land between them. This puts such rows together
/// again, drops INFO text, and passes warnings on after the row.
class Rejoiner {
 public:
  explicit Rejoiner(std::function<void(const Line&)> next) : next_(std::move(next)) {}

  void take(const Line& line);
  /// Passes on what it holds back.
  void flush();

 private:
  struct Held {
    std::int64_t number = 0;
    std::string text;
    bool cut = false;
    bool starred = false;
  };

  /// Where the debug text begins, or npos.
  std::size_t debug_start(std::string_view text);
  /// How much of a word that ends in a host's name is not that name.
  [[nodiscard]] std::size_t glued_length(std::string_view word) const;
  void learn_host(std::string_view host);
  void take_own_text(Line line, bool whole);
  void pass_after_row(const Line& line);

  std::function<void(const Line&)> next_;
  std::vector<Held> held_;  ///< The last row, then the lines that wait for its end.
  bool interrupted_ = false;
  std::set<std::string, std::less<>> hosts_;
};

}  // namespace fabricvet::import
