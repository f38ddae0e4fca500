fabricvet_layer(store SOURCES claim.cpp hdf5.cpp input.cpp publish.cpp read.cpp schema.cpp write.cpp USES model LINKS HDF5::HDF5 Threads::Threads)
