# End-to-end tests are Python files that drive the program.

function(fabricvet_imports_h5py result python)
  execute_process(COMMAND "${python}" -c "import h5py" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# The first python3 on PATH is often a private one, without the system's h5py.
find_program(FABRICVET_PYTHON python3 PATHS /usr/bin VALIDATOR fabricvet_imports_h5py)
if(NOT FABRICVET_PYTHON)
  message(STATUS "No python3 imports h5py: the tests that need it will be skipped")
  find_program(FABRICVET_PYTHON python3 NO_CACHE REQUIRED)
endif()

# fabricvet_end_to_end_test(LABEL NAME TIMEOUT_SECONDS): test_NAME.py in the current folder, as the test LABEL_NAME.
function(fabricvet_end_to_end_test label name timeout)
  add_test(NAME ${label}_${name}
           COMMAND "${CMAKE_COMMAND}" -E env "FABRICVET=$<TARGET_FILE:fabricvet>" "FABRICVET_HAVE_CUDA=${FABRICVET_HAVE_CUDA}"
                   "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests" "${FABRICVET_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py")
  # Serial, because each starts more ranks than a small machine has cores.
  set_tests_properties(${label}_${name} PROPERTIES LABELS ${label} TIMEOUT ${timeout} SKIP_RETURN_CODE 77 RUN_SERIAL ON)
endfunction()
