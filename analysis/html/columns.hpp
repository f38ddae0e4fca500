#pragma once

// Long tables, packed so that the page holds every figure of a thousand nodes. page/data.js unpacks them.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "html/json.hpp"

namespace fabricvet::html {

/// The page's columns, each kept once. A column is its distinct values, and for each row a code of a few letters.
class Columns {
 public:
  /// These return the column's index. Integers are -1 or more, and are their own codes.
  std::size_t add(const std::vector<std::int32_t>& integers);
  std::size_t add(const std::vector<double>& figures);
  std::size_t add(const std::vector<std::string>& texts);

  /// One column of a table, from each of its rows.
  template <class Rows, class CellOf>
  std::size_t add(const Rows& rows, CellOf cell_of) {
    std::vector<std::remove_cvref_t<std::invoke_result_t<CellOf, decltype(*std::begin(rows))>>> cells;
    cells.reserve(std::size(rows));
    for (const auto& row : rows) cells.push_back(std::invoke(cell_of, row));
    return add(cells);
  }

  [[nodiscard]] std::size_t count() const { return list_.size(); }
  /// As text in the page.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// Drops those that were added since there were so many.
  void truncate(std::size_t count);
  [[nodiscard]] const Json& list() const { return list_; }

 private:
  std::size_t keep(Json values, const std::vector<std::uint32_t>& codes);

  Json list_ = Json::array();
  std::unordered_map<std::string, std::size_t> indices_;  ///< By their text.
  std::size_t bytes_ = 0;
};

}  // namespace fabricvet::html
