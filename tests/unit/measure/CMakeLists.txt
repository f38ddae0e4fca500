fabricvet_unit_test(measure SOURCES staging_ring_test.cpp mapping_test.cpp outcome_test.cpp pacing_test.cpp payload_test.cpp trouble_test.cpp warm_up_test.cpp placement_test.cpp)
