fabricvet_layer(probe
  SOURCES cpu_set.cpp environment.cpp gpu_choice.cpp no_telemetry.cpp node.cpp pci.cpp placement.cpp slurm.cpp text.cpp
          topology.cpp
  USES ports
  LINKS PkgConfig::hwloc ${CMAKE_DL_LIBS})

if(FABRICVET_HAVE_NVML)
  target_sources(fabricvet_probe PRIVATE nvml.cpp)
  target_include_directories(fabricvet_probe SYSTEM PRIVATE "${NVML_INCLUDE_DIR}")
else()
  target_sources(fabricvet_probe PRIVATE nvml_absent.cpp)
endif()
