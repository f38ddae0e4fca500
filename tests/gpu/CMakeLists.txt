fabricvet_end_to_end_test(gpu cuda_runs 900)
if(FABRICVET_HAVE_CUDA)
  add_subdirectory(backend)
endif()
