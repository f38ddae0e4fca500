# Libraries that every build needs. None is vendored.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(cxxopts REQUIRED)
find_package(HDF5 1.10 REQUIRED COMPONENTS C)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3.0 REQUIRED COMPONENTS CXX)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.0)
