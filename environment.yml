# Everything that the build needs, from conda-forge and without root. See docs/install.md.
name: fabricvet
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake>=3.25
  - ninja
  - pkg-config
  # CUDA 12 runs on older drivers than 13, and still compiles for V100.
  - cuda-version=12
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-nvml-dev
  - nccl
  - openmpi>=5
  - hdf5=*=nompi*
  - libhwloc
  - rdma-core       # for the verbs engine
  - libxml2-devel   # hwloc.pc requires it
  - fmt
  - cxxopts
  - yaml-cpp
  - nlohmann_json
  - openssl
