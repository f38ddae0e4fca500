fabricvet_layer(probe
  SOURCES cpu_set.cpp environment.cpp gpu_choice.cpp identity.cpp inspector.cpp isolation.cpp nic_list.cpp nics.cpp node.cpp pci.cpp
          pcie_link.cpp placement.cpp slurm.cpp text.cpp binder.cpp wiring.cpp
  USES ports
  LINKS PkgConfig::hwloc ${CMAKE_DL_LIBS})

if(FABRICVET_HAVE_NVML)
  target_sources(fabricvet_probe PRIVATE nvlink.cpp nvml.cpp nvml_domain.cpp xid_watch.cpp)
  target_include_directories(fabricvet_probe SYSTEM PRIVATE "${NVML_INCLUDE_DIR}")
else()
  target_sources(fabricvet_probe PRIVATE nvml_absent.cpp)
endif()
