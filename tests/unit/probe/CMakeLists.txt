fabricvet_unit_test(probe
  SOURCES environment_test.cpp gpu_choice_test.cpp node_test.cpp nvml_test.cpp topology_test.cpp
  LINKS PkgConfig::hwloc Threads::Threads)

if(FABRICVET_HAVE_NVML)
  add_library(fake_nvml MODULE fake_nvml.cpp)
  target_include_directories(fake_nvml SYSTEM PRIVATE "${NVML_INCLUDE_DIR}")
  target_link_libraries(fake_nvml PRIVATE fabricvet_options)
  target_compile_definitions(unit_probe PRIVATE FABRICVET_FAKE_NVML="$<TARGET_FILE:fake_nvml>")
  add_dependencies(unit_probe fake_nvml)
endif()
