fabricvet_unit_test(plan SOURCES invariants_test.cpp plan_test.cpp retest_test.cpp schedule_test.cpp selection_test.cpp)
