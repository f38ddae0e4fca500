add_library(fabricvet_trials STATIC claims.cpp trial.cpp)
target_include_directories(fabricvet_trials PUBLIC .)
target_link_libraries(fabricvet_trials PUBLIC fabricvet_campaign fabricvet_sim)
fabricvet_configure(fabricvet_trials)

fabricvet_test_program(sim_verdicts SOURCES fabrics_test.cpp racks_test.cpp verdicts_test.cpp USES trials
                       LINKS GTest::gtest_main)
add_test(NAME sim_verdicts COMMAND sim_verdicts --gtest_brief=1)
set_tests_properties(sim_verdicts PROPERTIES LABELS sim TIMEOUT 1200)

add_executable(bench_detection ../bench/detection.cpp)
target_link_libraries(bench_detection PRIVATE fabricvet_trials cxxopts::cxxopts)
target_compile_definitions(bench_detection PRIVATE CXXOPTS_NO_REGEX)
fabricvet_configure(bench_detection)
set_target_properties(bench_detection PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
