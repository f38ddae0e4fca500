fabricvet_layer(cli USES model cabling campaign cpu fabric history html import input judge mpi nccl_log probe report sim store verbs LINKS cxxopts::cxxopts
  SOURCES arguments.cpp cabling_command.cpp check_command.cpp compare_command.cpp conclusion.cpp dry_run.cpp export_command.cpp import_command.cpp launch.cpp list_command.cpp
          progress.cpp provenance.cpp rack_setup.cpp checkpoint.cpp loss.cpp report_command.cpp run_command.cpp run_session.cpp run_options.cpp simulate_command.cpp standards.cpp
          ticket_command.cpp topology_file.cpp earlier_options.cpp history_commands.cpp retest_advice.cpp)
target_compile_definitions(fabricvet_cli PRIVATE FABRICVET_VERSION="${PROJECT_VERSION}" CXXOPTS_NO_REGEX)
if(FABRICVET_HAVE_CUDA)
  target_sources(fabricvet_cli PRIVATE gpu_access_cuda.cpp)
  target_link_libraries(fabricvet_cli PRIVATE fabricvet_cuda)
else()
  target_sources(fabricvet_cli PRIVATE gpu_access_none.cpp)
endif()

add_executable(fabricvet main.cpp)
target_link_libraries(fabricvet PRIVATE fabricvet_cli)
fabricvet_configure(fabricvet)
set_target_properties(fabricvet PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
