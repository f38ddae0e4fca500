fabricvet_unit_test(report SOURCES report_test.cpp)
