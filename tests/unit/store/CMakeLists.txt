fabricvet_unit_test(store SOURCES store_test.cpp LINKS HDF5::HDF5)
