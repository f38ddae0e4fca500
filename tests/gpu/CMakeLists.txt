fabricvet_end_to_end_test(gpu cuda_runs 900)
fabricvet_end_to_end_test(gpu faults 300)
fabricvet_end_to_end_test(gpu memcheck 900)
fabricvet_end_to_end_test(gpu rack 600)
fabricvet_end_to_end_test(gpu several_gpus 900)
fabricvet_end_to_end_test(cli stand_in_launch 300)
add_subdirectory(stand_in)
if(FABRICVET_HAVE_CUDA)
  add_subdirectory(backend)

  foreach(library slow_connection withhold_all_reduce)
    add_library(${library} MODULE ${library}.cpp)
    target_include_directories(${library} SYSTEM PRIVATE "${NCCL_INCLUDE_DIR}" ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(${library} PRIVATE ${CMAKE_DL_LIBS})
  endforeach()
  set_property(TEST gpu_faults PROPERTY ENVIRONMENT "FABRICVET_WITHHOLD_LIBRARY=$<TARGET_FILE:withhold_all_reduce>"
                                                    "FABRICVET_SLOW_LIBRARY=$<TARGET_FILE:slow_connection>")
  set_property(TEST gpu_memcheck PROPERTY ENVIRONMENT "FABRICVET_GPU_BACKEND=$<TARGET_FILE:gpu_backend>"
                                                      "FABRICVET_CUDA_BIN=${CUDAToolkit_BIN_DIR}")
endif()
if(TARGET fabricvet_stand_in)
  set_property(TEST gpu_rack gpu_several_gpus cli_stand_in_launch PROPERTY ENVIRONMENT
    "FABRICVET_STAND_IN=$<TARGET_FILE:fabricvet_stand_in>" "FABRICVET_NM=${CMAKE_NM}"
    "FABRICVET_CUDA_LIBRARIES=$<TARGET_FILE:fabricvet_cuda>:$<TARGET_FILE:fabricvet_kernels>:$<TARGET_FILE:fabricvet_cli>")
endif()
