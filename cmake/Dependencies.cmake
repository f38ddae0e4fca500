# Libraries that every build needs. None is vendored.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
# Part of glibc, but a prefix such as conda's may put the header of GNU libiconv first.
find_package(Iconv REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(cxxopts REQUIRED)
find_package(HDF5 1.10 REQUIRED COMPONENTS C)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3.0 REQUIRED COMPONENTS CXX)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.0)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp>=0.7)

# Only the header: the library is loaded at run time, so that the program starts where there is none.
find_path(VERBS_INCLUDE_DIR infiniband/verbs.h)
if(NOT VERBS_INCLUDE_DIR)
  message(STATUS "Building without the verbs engine: infiniband/verbs.h was not found (install libibverbs-dev)")
endif()
