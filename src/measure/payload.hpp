#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "ports/backend.hpp"

namespace fabricvet::measure {

/// The data of one task at one rank: what it sends, and what must arrive. Every engine is verified by this one class.
class Payload {
 public:
  /// `members` are the ranks of the task.
  Payload(const PlacedTask& placed_task, std::vector<int> members, int rank, Backend& backend);

  [[nodiscard]] const Leg& leg() const { return leg_; }

  /// Fills the source and poisons the destination.
  void prepare();

  /// Counts the wrong bytes that operations `first` to `first` + `count` - 1 left at this rank, and poisons their slots
  /// again, so that no burst can pass on the data of an earlier one.
  void check(std::uint64_t first, std::uint64_t count);

  /// Counts the bytes that were written outside the slots of the operations checked.
  void check_strays();

  /// Throws Unsupported if the memory of either end has moved.
  void require_in_place();

  /// The sum over all checks; -1 if nothing was checked here.
  [[nodiscard]] std::int64_t wrong_bytes() const { return wrong_bytes_; }

  /// Keeps the memory for the life of the process, because work that was given up may still touch it.
  void forfeit();

 private:
  /// A stretch of a buffer that holds one pattern.
  struct Segment {
    std::uint64_t offset;
    std::uint64_t bytes;
    std::uint64_t seed;
  };

  [[nodiscard]] const Case& what() const { return leg_.placed_task.task.what; }
  [[nodiscard]] std::uint64_t seed(int from, int to) const;
  [[nodiscard]] Reduction reduction() const;
  [[nodiscard]] std::vector<Segment> sent() const;
  [[nodiscard]] std::vector<Segment> received() const;
  void add_wrong(std::uint64_t bytes);
  void poison_collective(std::uint64_t slot);
  void fill_collective(std::uint64_t slot);
  std::uint64_t count_wrong_collective(std::uint64_t slot);

  Leg leg_;
  std::vector<int> members_;
  int position_;                    ///< Of this rank among the members. The root of a collective is the first.
  std::uint64_t share_;             ///< Bytes for each rank where a collective cuts its buffer, else the whole size.
  std::unique_ptr<Buffer> source_;  ///< Null when in place.
  std::unique_ptr<Buffer> destination_;
  std::uint64_t source_start_ = 0;  ///< Where the ends lie in the one buffer of an in-place collective.
  std::uint64_t destination_start_ = 0;
  std::int64_t wrong_bytes_ = -1;
};

}  // namespace fabricvet::measure
