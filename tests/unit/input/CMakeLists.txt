fabricvet_unit_test(input SOURCES input_test.cpp)
