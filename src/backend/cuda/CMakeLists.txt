fabricvet_layer(cuda USES ports measure kernels nccl_log LINKS NCCL::nccl ${CMAKE_DL_LIBS}
  SOURCES backend.cpp communicator.cpp copy_transfer.cpp device.cpp process.cpp gpu.cpp gpu_buffer.cpp ipc.cpp
          nccl_collective.cpp nccl_transfer.cpp pageable_transfer.cpp runtime.cpp staged_transfer.cpp stream_transfer.cpp)
