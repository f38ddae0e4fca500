// Preloaded into one rank by test_faults.py, and linked into nothing: that rank never joins an all_reduce.

#include <nccl.h>

// NOLINTNEXTLINE(readability-identifier-naming): NCCL's name.
ncclResult_t ncclAllReduce(const void* /*from*/, void* /*to*/, size_t /*count*/, ncclDataType_t /*type*/,
                           ncclRedOp_t /*op*/, ncclComm_t /*comm*/, cudaStream_t /*stream*/) {
  return ncclSuccess;
}
