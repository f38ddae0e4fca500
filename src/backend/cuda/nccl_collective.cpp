#include "cuda/nccl_collective.hpp"

#include "model/collective.hpp"

namespace fabricvet::cuda {
namespace {

ncclDataType_t nccl_type(DataType type) {
  switch (type) {
    case DataType::int8: return ncclInt8;
    case DataType::int32: return ncclInt32;
    case DataType::uint32: return ncclUint32;
    case DataType::int64: return ncclInt64;
    case DataType::uint64: return ncclUint64;
    case DataType::half: return ncclFloat16;
    case DataType::bfloat16: return ncclBfloat16;
    case DataType::float32: return ncclFloat32;
    case DataType::float64: return ncclFloat64;
    default: return ncclUint8;
  }
}

ncclRedOp_t nccl_op(RedOp op) {
  switch (op) {
    case RedOp::prod: return ncclProd;
    case RedOp::max: return ncclMax;
    case RedOp::min: return ncclMin;
    case RedOp::avg: return ncclAvg;
    default: return ncclSum;
  }
}

/// The collectives that are sends and receives. NCCL has calls for three of them from 2.28 on, which do just this.
void exchange_shares(Op op, const std::byte* from, std::byte* to, std::size_t share, const Communicator& communicator,
                     int position, cudaStream_t stream) {
  const int ranks = static_cast<int>(communicator.members().size());
  const auto send = [&](int peer, std::size_t index) {
    FABRICVET_NCCL(ncclSend(from + index * share, share, ncclUint8, peer, communicator.get(), stream));
  };
  const auto receive = [&](int peer, std::size_t index) {
    FABRICVET_NCCL(ncclRecv(to + index * share, share, ncclUint8, peer, communicator.get(), stream));
  };
  if (op == Op::sendrecv) {
    send((position + 1) % ranks, 0);
    receive((position + ranks - 1) % ranks, 0);
  }
  if (op == Op::gather) send(0, 0);
  if (op == Op::scatter) receive(0, 0);
  for (int peer = 0; peer < ranks; ++peer) {
    if (op == Op::alltoall || (op == Op::scatter && position == 0)) send(peer, peer);
    if (op == Op::alltoall || (op == Op::gather && position == 0)) receive(peer, peer);
  }
}

}  // namespace

void in_group(const std::function<void()>& calls) {
  FABRICVET_NCCL(ncclGroupStart());
  try {
    calls();
  } catch (const std::runtime_error&) {
    ncclGroupEnd();
    throw;
  }
  FABRICVET_NCCL(ncclGroupEnd());
}

void start_collective(const Case& what, const std::byte* from, std::byte* to, const Communicator& communicator,
                      int position, cudaStream_t stream) {
  const std::size_t share = what.bytes / (has_shares(what.op) ? communicator.members().size() : 1);
  const std::size_t count = share / size_of(what.dtype);
  const ncclDataType_t type = nccl_type(what.dtype);
  const ncclRedOp_t op = nccl_op(what.redop);
  ncclComm_t comm = communicator.get();
  switch (what.op) {
    case Op::all_reduce: return FABRICVET_NCCL(ncclAllReduce(from, to, count, type, op, comm, stream));
    case Op::all_gather: return FABRICVET_NCCL(ncclAllGather(from, to, count, type, comm, stream));
    case Op::reduce_scatter: return FABRICVET_NCCL(ncclReduceScatter(from, to, count, type, op, comm, stream));
    case Op::broadcast: return FABRICVET_NCCL(ncclBroadcast(from, to, count, type, 0, comm, stream));
    case Op::reduce: return FABRICVET_NCCL(ncclReduce(from, to, count, type, op, 0, comm, stream));
    default: in_group([&] { exchange_shares(what.op, from, to, share, communicator, position, stream); });
  }
}

}  // namespace fabricvet::cuda
