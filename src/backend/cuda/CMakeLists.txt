fabricvet_layer(cuda USES ports measure kernels LINKS NCCL::nccl
  SOURCES backend.cpp communicator.cpp copy_lane.cpp device.cpp environment.cpp gpu.cpp gpu_buffer.cpp ipc.cpp
          nccl_collective.cpp nccl_lane.cpp runtime.cpp staged_lane.cpp stream_lane.cpp)
