#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "model/nvlink_domain.hpp"
#include "model/reduction.hpp"
#include "ports/transfer.hpp"

namespace fabricvet {

/// Memory for one end of a task, with the means to fill and check it. Every call has finished when it returns.
/// Offsets are multiples of 8.
class Buffer : public Interface {
 public:
  virtual std::byte* data() = 0;

  /// Throws Unsupported if the first `bytes` no longer lie where they were put.
  virtual void require_in_place(std::uint64_t /*bytes*/) {}

  /// Writes the first `bytes` of a pattern, or of its complement.
  virtual void fill(std::uint64_t offset, std::uint64_t bytes, std::uint64_t seed, bool complement) = 0;
  /// Counts the bytes that differ from `expected_word`, given that the first `written` slots were copied to.
  virtual std::uint64_t count_wrong(std::uint64_t offset, const Slots& slots, std::uint64_t written,
                                    std::uint64_t seed) = 0;

  /// Writes the operands of the group's `position`-th rank.
  virtual void fill_operands(std::uint64_t offset, std::uint64_t elements, const Reduction& reduction,
                             int position) = 0;
  /// Sets every bit, which is no reduction's result.
  virtual void poison_results(std::uint64_t offset, std::uint64_t bytes) = 0;
  /// Counts the elements that are not results `first`, `first` + 1, and so on.
  virtual std::uint64_t count_wrong_results(std::uint64_t offset, std::uint64_t elements, const Reduction& reduction,
                                            std::uint64_t first) = 0;
};

class TransferFactory : public Interface {
 public:
  virtual std::unique_ptr<Transfer> transfer(const Assignment& assignment) = 0;
};

/// One rank's memory and engines. The caller carries the opaque handles between the ranks of a node.
class Backend : public TransferFactory {
 public:
  /// A handle with which the node's other ranks can try `can_reach`.
  virtual std::string offer() = 0;
  /// Whether this rank has peer access to the rank that made the offer. Throws UsageError if the hardware has it, but
  /// the way the job was launched stands in the way.
  virtual bool can_reach(const std::string& offer) = 0;

  /// The same for GPUs of other nodes in its rack. Both throw Unsupported with the cause if memory cannot be shared.
  virtual std::string offer_to_rack() { return {}; }
  virtual void reach_in_rack(const std::string& /*offer*/) {}
  /// Before any NCCL transfer.
  virtual void use_mnnvl(Mnnvl /*use*/) {}

  /// Allocates the arenas, and returns the handle for `meet`.
  virtual std::string reserve(const Footprint& footprint) = 0;
  /// Takes the handles of the node's other ranks.
  virtual void meet(const std::map<int, std::string>& handles) = 0;

  /// Loads the device for a few milliseconds, if it has clocks that follow the load. Only after `reserve`.
  virtual void exercise() = 0;

  /// A dma-buf descriptor for whole pages of GPU memory, which the caller closes. -1 if there can be none.
  virtual int export_dma_buf(std::byte* /*pages*/, std::uint64_t /*bytes*/) { return -1; }

  virtual std::unique_ptr<Buffer> buffer(const BufferPlace& place, const Case& what) = 0;
};

}  // namespace fabricvet
