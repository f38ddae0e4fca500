fabricvet_layer(cuda USES ports measure kernels nccl_log LINKS NCCL::nccl
  SOURCES backend.cpp communicator.cpp copy_lane.cpp device.cpp process.cpp gpu.cpp gpu_buffer.cpp ipc.cpp
          nccl_collective.cpp nccl_lane.cpp pageable_lane.cpp runtime.cpp staged_lane.cpp stream_lane.cpp)
