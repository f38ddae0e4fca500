#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "ports/backend.hpp"

namespace fabricvet::measure {

/// The data of one part at one rank: what it sends, and what must arrive. Every engine is verified by this one class.
class Payload {
 public:
  /// `members` are the ranks of the part's task.
  Payload(const Part& part, std::vector<int> members, int rank, Backend& backend);

  [[nodiscard]] const Leg& leg() const { return leg_; }

  /// Fills the source and poisons the destination.
  void prepare();

  /// Wrong bytes at this rank after that many operations; -1 if nothing was meant to arrive here.
  std::int64_t count_wrong(std::uint64_t operations);

  /// Keeps the memory for the life of the process, because work that was given up may still touch it.
  void forfeit();

 private:
  /// A stretch of a buffer that holds one pattern.
  struct Segment {
    std::uint64_t offset;
    std::uint64_t bytes;
    std::uint64_t seed;
  };

  [[nodiscard]] const Case& what() const { return leg_.part.task.what; }
  [[nodiscard]] std::uint64_t seed(int from, int to) const;
  [[nodiscard]] Reduction reduction() const;
  [[nodiscard]] std::vector<Segment> sent() const;
  [[nodiscard]] std::vector<Segment> received() const;
  void prepare_collective(std::uint64_t slot);
  std::uint64_t count_wrong_collective(std::uint64_t slot);

  Leg leg_;
  std::vector<int> members_;
  int position_;                    ///< Of this rank among the members. The root of a collective is the first.
  std::uint64_t share_;             ///< Bytes for each rank where a collective cuts its buffer, else the whole size.
  std::unique_ptr<Buffer> source_;  ///< Null when in place.
  std::unique_ptr<Buffer> destination_;
  std::uint64_t source_start_ = 0;  ///< Where the ends lie in the one buffer of an in-place collective.
  std::uint64_t destination_start_ = 0;
};

}  // namespace fabricvet::measure
