fabricvet_unit_test(topology SOURCES machine_test.cpp ring_test.cpp USES plan sim)
