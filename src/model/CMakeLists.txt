fabricvet_layer(model SOURCES case.cpp collective.cpp ends.cpp hostlist.cpp inventory.cpp measurement.cpp names.cpp nvlink_domain.cpp specs.cpp statistics.cpp units.cpp)
target_link_libraries(fabricvet_model PUBLIC fmt::fmt)
