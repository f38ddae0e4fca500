fabricvet_unit_test(model SOURCES figures_test.cpp layout_test.cpp payload_test.cpp text_test.cpp)
