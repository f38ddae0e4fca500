fabricvet_unit_test(sim SOURCES cluster_test.cpp model_test.cpp USES plan)
target_compile_definitions(unit_sim PRIVATE FABRICVET_JOBS="${PROJECT_SOURCE_DIR}/jobs")
