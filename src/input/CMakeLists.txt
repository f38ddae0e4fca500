fabricvet_layer(input SOURCES encoding.cpp file.cpp load.cpp numbers.cpp structure.cpp terminal.cpp USES model LINKS PkgConfig::yaml Iconv::Iconv)
