fabricvet_unit_test(report SOURCES soak_test.cpp answers_test.cpp report_test.cpp verdict_test.cpp LINKS nlohmann_json::nlohmann_json)
