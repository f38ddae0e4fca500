fabricvet_unit_test(probe
  SOURCES environment_test.cpp evidence_test.cpp gpu_choice_test.cpp identity_test.cpp node_test.cpp nvml_test.cpp
          binder_test.cpp
  USES topology
  LINKS PkgConfig::hwloc Threads::Threads)

if(FABRICVET_HAVE_NVML)
  foreach(driver fake_nvml fake_nvml_links)
    add_library(${driver} MODULE ${driver}.cpp)
    target_include_directories(${driver} SYSTEM PRIVATE "${NVML_INCLUDE_DIR}")
    target_link_libraries(${driver} PRIVATE fabricvet_options)
    string(TOUPPER ${driver} macro)
    target_compile_definitions(unit_probe PRIVATE FABRICVET_${macro}="$<TARGET_FILE:${driver}>")
    add_dependencies(unit_probe ${driver})
  endforeach()
endif()
