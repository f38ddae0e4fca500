fabricvet_layer(compare SOURCES bounds.cpp compare.cpp curves.cpp imported.cpp reasons.cpp USES model topology)
