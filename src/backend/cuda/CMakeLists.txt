fabricvet_layer(cuda USES ports measure kernels nccl_log LINKS NCCL::nccl ${CMAKE_DL_LIBS}
  SOURCES backend.cpp communicator.cpp copy_transfer.cpp descriptor_handles.cpp device.cpp driver.cpp fabric_handles.cpp
          process.cpp gpu.cpp gpu_buffer.cpp ipc.cpp nccl_buffers.cpp rack_memory.cpp rack_transfer.cpp
          nccl_collective.cpp nccl_transfer.cpp pageable_transfer.cpp runtime.cpp staged_transfer.cpp stream_transfer.cpp)
