fabricvet_unit_test(history SOURCES merge_test.cpp properties_test.cpp retest_test.cpp trend_test.cpp USES campaign report sim)
