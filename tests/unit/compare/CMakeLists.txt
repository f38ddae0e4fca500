fabricvet_unit_test(compare SOURCES compare_test.cpp USES campaign sim)
