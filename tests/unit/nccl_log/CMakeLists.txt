fabricvet_unit_test(nccl_log SOURCES log_test.cpp mnnvl_test.cpp parse_test.cpp settings_test.cpp)
