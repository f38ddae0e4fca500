fabricvet_unit_test(report SOURCES answers_test.cpp report_test.cpp)
