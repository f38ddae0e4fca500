fabricvet_unit_test(cabling SOURCES peers_test.cpp plan_test.cpp)
