fabricvet_test_program(gpu_backend SOURCES transfers_test.cpp main.cpp verify_test.cpp USES cuda)
add_test(NAME gpu_backend COMMAND gpu_backend)
set_tests_properties(gpu_backend PROPERTIES LABELS gpu TIMEOUT 600 SKIP_RETURN_CODE 77 RUN_SERIAL ON)
