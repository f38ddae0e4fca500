#include "mpi/collective_transfer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "model/collective.hpp"

namespace fabricvet::mpi {
namespace {

MPI_Datatype mpi_type(DataType type) {
  switch (type) {
    case DataType::none: return MPI_BYTE;
    case DataType::int8: return MPI_INT8_T;
    case DataType::uint8: return MPI_UINT8_T;
    case DataType::int32: return MPI_INT32_T;
    case DataType::uint32: return MPI_UINT32_T;
    case DataType::int64: return MPI_INT64_T;
    case DataType::uint64: return MPI_UINT64_T;
    case DataType::float32: return MPI_FLOAT;
    case DataType::float64: return MPI_DOUBLE;
    default: throw Unsupported(fmt::format("MPI has no {} type", name_of(type)));
  }
}

MPI_Op mpi_op(RedOp op) {
  switch (op) {
    case RedOp::prod: return MPI_PROD;
    case RedOp::max: return MPI_MAX;
    case RedOp::min: return MPI_MIN;
    case RedOp::avg: throw Unsupported("MPI has no avg reduction");
    default: return MPI_SUM;
  }
}

struct GroupOwner {
  GroupOwner() = default;
  GroupOwner(const GroupOwner&) = delete;
  GroupOwner& operator=(const GroupOwner&) = delete;
  GroupOwner(GroupOwner&&) = delete;
  GroupOwner& operator=(GroupOwner&&) = delete;
  ~GroupOwner() {
    const auto lock = lock_library();
    if (handle != MPI_GROUP_NULL) MPI_Group_free(&handle);
  }
  MPI_Group handle = MPI_GROUP_NULL;
};

class CollectiveTransfer : public PolledTransfer {
 public:
  CollectiveTransfer(const Assignment& assignment, int rank, Groups& groups)
      : leg_(assignment.legs.front()),
        what_(leg_.placed_task.task.what),
        members_(assignment.members),
        ranks_(static_cast<int>(members_.size())),
        position_(static_cast<int>(std::find(members_.begin(), members_.end(), rank) - members_.begin())),
        groups_(&groups),
        type_(mpi_type(what_.dtype)),
        op_(mpi_op(what_.redop)) {
    const std::int64_t elements = what_.bytes / size_of(what_.dtype);
    if (elements > std::numeric_limits<int>::max()) throw Unsupported("MPI counts at most 2^31 - 1 elements");
    count_ = static_cast<int>(elements / (has_shares(what_.op) ? ranks_ : 1));
  }

  [[nodiscard]] bool connected() const override { return groups_->contains(members_); }

  /// Making a communicator blocks, and cannot be given up. So the members first show that they all reach each other.
  void connect(const std::string& /*invitation*/) override {
    groups_->erase(members_);
    const int tag = tag_of(leg_.placed_task.task);
    for (const int member : members_) {
      FABRICVET_MPI(MPI_Irecv(nullptr, 0, MPI_BYTE, member, tag, MPI_COMM_WORLD, greetings_.emplace_back().start()));
      FABRICVET_MPI(MPI_Isend(nullptr, 0, MPI_BYTE, member, tag, MPI_COMM_WORLD, greetings_.emplace_back().start()));
    }
  }

  bool ready() override {
    std::erase_if(greetings_, [](Request& each) { return each.done(); });
    return greetings_.empty();
  }

  void arm(const Burst& burst) override {
    if (!connected()) create_group();
    comm_ = groups_->at(members_);
    PolledTransfer::arm(burst);
  }

  bool abandon() override {
    groups_->erase(members_);
    return PolledTransfer::abandon();
  }

 private:
  void create_group() {
    GroupOwner world;
    GroupOwner group;
    FABRICVET_MPI(MPI_Comm_group(MPI_COMM_WORLD, &world.handle));
    FABRICVET_MPI(MPI_Group_incl(world.handle, ranks_, members_.data(), &group.handle));
    MPI_Comm made = MPI_COMM_NULL;
    FABRICVET_MPI(MPI_Comm_create_group(MPI_COMM_WORLD, group.handle, tag_of(leg_.placed_task.task), &made));
    FABRICVET_MPI(MPI_Comm_set_errhandler(made, MPI_ERRORS_RETURN));
    (*groups_)[members_] = made;
  }

  void start(std::uint64_t operation, int /*step*/) override {
    const std::uint64_t offset = slot_offset(leg_.placed_task.slots, operation);
    std::byte* from = leg_.source + offset;
    std::byte* to = leg_.destination + offset;
    const bool root = position_ == 0;
    const void* send = what_.in_place ? MPI_IN_PLACE : from;
    const void* root_send = root ? send : from;  // Where MPI allows MPI_IN_PLACE at the root alone.
    switch (what_.op) {
      case Op::all_reduce: return FABRICVET_MPI(MPI_Iallreduce(send, to, count_, type_, op_, comm_, request()));
      case Op::reduce: return FABRICVET_MPI(MPI_Ireduce(root_send, to, count_, type_, op_, 0, comm_, request()));
      case Op::reduce_scatter:
        return FABRICVET_MPI(MPI_Ireduce_scatter_block(from, to, count_, type_, op_, comm_, request()));
      case Op::all_gather:
        return FABRICVET_MPI(MPI_Iallgather(send, count_, type_, to, count_, type_, comm_, request()));
      case Op::alltoall: return FABRICVET_MPI(MPI_Ialltoall(from, count_, type_, to, count_, type_, comm_, request()));
      case Op::gather:
        return FABRICVET_MPI(MPI_Igather(root_send, count_, type_, to, count_, type_, 0, comm_, request()));
      case Op::scatter:
        return FABRICVET_MPI(MPI_Iscatter(from, count_, type_, root && what_.in_place ? MPI_IN_PLACE : to, count_,
                                          type_, 0, comm_, request()));
      case Op::broadcast:
        // Alone, MPI's broadcast would do nothing in no time, where NCCL's copies.
        if (ranks_ == 1 && !what_.in_place) std::memcpy(to, from, what_.bytes);
        return FABRICVET_MPI(MPI_Ibcast(root ? from : to, count_, type_, 0, comm_, request()));
      default:
        FABRICVET_MPI(MPI_Irecv(to, count_, type_, (position_ + ranks_ - 1) % ranks_, 0, comm_, request()));
        FABRICVET_MPI(MPI_Isend(from, count_, type_, (position_ + 1) % ranks_, 0, comm_, request()));
    }
  }

  Leg leg_;
  Case what_;
  std::vector<int> members_;
  int ranks_;
  int position_;
  Groups* groups_;
  MPI_Datatype type_;
  MPI_Op op_;
  int count_ = 0;
  MPI_Comm comm_ = MPI_COMM_NULL;
  std::vector<Request> greetings_;
};

}  // namespace

std::unique_ptr<Transfer> make_collective_transfer(const Assignment& assignment, int rank, Groups& groups) {
  const Case& what = assignment.legs.front().placed_task.task.what;
  if (what.in_place && what.op == Op::reduce_scatter) {
    throw Unsupported("MPI's reduce_scatter in place moves the result to the front of the buffer, unlike NCCL's");
  }
  return std::make_unique<CollectiveTransfer>(assignment, rank, groups);
}

}  // namespace fabricvet::mpi
