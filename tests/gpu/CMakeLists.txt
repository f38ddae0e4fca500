fabricvet_end_to_end_test(gpu cuda_runs 900)
fabricvet_end_to_end_test(gpu faults 300)
fabricvet_end_to_end_test(gpu memcheck 900)
if(FABRICVET_HAVE_CUDA)
  add_subdirectory(backend)

  add_library(withhold_all_reduce MODULE withhold_all_reduce.cpp)
  target_include_directories(withhold_all_reduce SYSTEM PRIVATE "${NCCL_INCLUDE_DIR}" ${CUDAToolkit_INCLUDE_DIRS})
  set_property(TEST gpu_faults PROPERTY ENVIRONMENT "FABRICVET_WITHHOLD_LIBRARY=$<TARGET_FILE:withhold_all_reduce>")
  set_property(TEST gpu_memcheck PROPERTY ENVIRONMENT "FABRICVET_GPU_BACKEND=$<TARGET_FILE:gpu_backend>"
                                                      "FABRICVET_CUDA_BIN=${CUDAToolkit_BIN_DIR}")
endif()
