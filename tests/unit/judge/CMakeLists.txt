fabricvet_unit_test(judge SOURCES expect_test.cpp figures_test.cpp fleets_test.cpp floors_test.cpp imports_test.cpp incidents_test.cpp states_test.cpp transports_test.cpp USES campaign sim)
