# One target per layer. A layer sees only the headers of the layers that it names, so a wrong arrow does not compile.

add_library(fabricvet_options INTERFACE)
set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wnon-virtual-dtor
             -Wno-missing-field-initializers $<$<BOOL:${FABRICVET_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 reports an overlap inside std::string's own operator+ (GCC bug 105329).
  list(APPEND warnings -Wno-restrict)
endif()
target_compile_options(fabricvet_options INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra;$<$<BOOL:${FABRICVET_WERROR}>:--Werror=all-warnings;-Xcompiler=-Werror>>")
if(FABRICVET_SANITIZE)
  target_compile_options(fabricvet_options INTERFACE -fsanitize=${FABRICVET_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(fabricvet_options INTERFACE -fsanitize=${FABRICVET_SANITIZE})
endif()

if(FABRICVET_PCH)
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/pch.cpp" CONTENT "")
  add_library(fabricvet_pch OBJECT "${PROJECT_BINARY_DIR}/pch.cpp")
  target_link_libraries(fabricvet_pch PRIVATE fabricvet_options fmt::fmt)
  target_precompile_headers(fabricvet_pch PRIVATE <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory>
    <optional> <set> <span> <sstream> <string> <thread> <unordered_map> <vector> <fmt/format.h> <fmt/ranges.h>)
endif()

# Gives a target the project's warnings, sanitizers and precompiled headers.
function(fabricvet_configure target)
  target_link_libraries(${target} PRIVATE fabricvet_options fmt::fmt)
  if(FABRICVET_PCH AND NOT target STREQUAL "fabricvet_kernels")
    target_precompile_headers(${target} REUSE_FROM fabricvet_pch)
  endif()
endfunction()

# fabricvet_layer(NAME SOURCES file... USES layer... LINKS library...)
# The headers of the current folder become "NAME/header.hpp" for this layer and for those that use it.
function(fabricvet_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;LINKS")
  set(target fabricvet_${name})
  set(headers "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${headers}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${headers}/${name}" SYMBOLIC)
  list(TRANSFORM arg_USES PREPEND fabricvet_)
  if(arg_SOURCES)
    add_library(${target} STATIC ${arg_SOURCES})
    target_include_directories(${target} PUBLIC "${headers}")
    target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_LINKS})
    fabricvet_configure(${target})
  else()
    add_library(${target} INTERFACE)
    target_include_directories(${target} INTERFACE "${headers}")
    target_link_libraries(${target} INTERFACE ${arg_USES})
  endif()
endfunction()
