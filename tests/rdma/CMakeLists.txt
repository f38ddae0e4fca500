fabricvet_end_to_end_test(rdma ports 2400)

if(VERBS_INCLUDE_DIR)
  # Loaded in place of libibverbs, whose other functions are then found in the library that it links.
  find_library(VERBS_LIBRARY ibverbs)
endif()
if(VERBS_LIBRARY)
  add_library(misplacing_verbs MODULE misplacing_verbs.cpp)
  target_include_directories(misplacing_verbs SYSTEM PRIVATE "${VERBS_INCLUDE_DIR}")
  target_link_libraries(misplacing_verbs PRIVATE fabricvet_options "${VERBS_LIBRARY}" ${CMAKE_DL_LIBS})
  target_link_options(misplacing_verbs PRIVATE LINKER:--no-as-needed)
  set_property(TEST rdma_ports APPEND PROPERTY ENVIRONMENT "FABRICVET_MISPLACING_VERBS=$<TARGET_FILE:misplacing_verbs>")
endif()
