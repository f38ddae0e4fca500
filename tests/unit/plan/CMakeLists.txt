fabricvet_unit_test(plan SOURCES soak_test.cpp fabric_test.cpp invariants_test.cpp plan_test.cpp retest_test.cpp schedule_test.cpp selection_test.cpp)
