fabricvet_layer(topology SOURCES machine.cpp names.cpp paths.cpp ring.cpp traffic.cpp USES model)
