# Text files as strings in the program. This file is both the module and the script that the build runs.

if(CMAKE_SCRIPT_MODE_FILE)
  set(source "#include \"${HEADER}\"\n\nstd::string ${FUNCTION}() {\n  std::string text;\n")
  foreach(path IN LISTS FILES)
    file(READ "${path}" text)
    string(APPEND source "  text += R\"embedded(${text})embedded\";\n")
  endforeach()
  file(WRITE "${OUTPUT}" "${source}  return text;\n}\n")
  return()
endif()

# fabricvet_embed(TARGET HEADER FUNCTION file...)
# Defines `std::string FUNCTION()`, which HEADER declares, to return the files one after another.
function(fabricvet_embed target header function)
  list(TRANSFORM ARGN PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/" OUTPUT_VARIABLE files)
  string(MAKE_C_IDENTIFIER "${function}" name)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  add_custom_command(OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DHEADER=${header}" "-DFUNCTION=${function}" "-DFILES=${files}" "-DOUTPUT=${output}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS ${files} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    COMMENT "Embedding ${function}"
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
  # So that the others can be linted before it has been made.
  set_source_files_properties("${output}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
