fabricvet_unit_test(fabric SOURCES formats_test.cpp join_test.cpp switch_map_test.cpp)
