if(NOT VERBS_INCLUDE_DIR)
  fabricvet_unit_test(verbs SOURCES settings_test.cpp)
  return()
endif()

add_library(fake_verbs SHARED fake_verbs.cpp)
target_include_directories(fake_verbs SYSTEM PRIVATE "${VERBS_INCLUDE_DIR}")
target_link_libraries(fake_verbs PRIVATE fabricvet_options)

fabricvet_unit_test(verbs SOURCES engine_test.cpp settings_test.cpp LINKS fake_verbs)
target_compile_definitions(unit_verbs PRIVATE FABRICVET_FAKE_VERBS="$<TARGET_FILE:fake_verbs>")
