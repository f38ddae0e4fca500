fabricvet_layer(input SOURCES file.cpp load.cpp numbers.cpp structure.cpp USES model LINKS PkgConfig::yaml)
