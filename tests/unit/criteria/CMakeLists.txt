fabricvet_test_program(unit_criteria SOURCES criteria_test.cpp contract_test.cpp USES campaign sim LINKS GTest::gtest_main)
add_test(NAME unit_criteria COMMAND unit_criteria --gtest_brief=1)
set_tests_properties(unit_criteria PROPERTIES LABELS unit TIMEOUT 600)
