fabricvet_test_program(unit_machines SOURCES ports_test.cpp rig.cpp shapes_test.cpp USES campaign probe sim LINKS GTest::gtest_main)
add_test(NAME unit_machines COMMAND unit_machines --gtest_brief=1)
set_tests_properties(unit_machines PROPERTIES LABELS unit TIMEOUT 600)
