fabricvet_test_program(mpi_tests SOURCES job_test.cpp main.cpp rounds_test.cpp USES mpi cpu)

execute_process(COMMAND "${MPIEXEC_EXECUTABLE}" --version OUTPUT_VARIABLE launcher ERROR_VARIABLE launcher)
if(launcher MATCHES "Open ?(MPI|RTE)")
  set(launch_options --allow-run-as-root --oversubscribe --bind-to none)
else()
  set(launch_options -bind-to none)
endif()
set(loopback OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
             OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_mpi_yield_when_idle=1
             OMPI_MCA_rtc_hwloc_vmhole=none UCX_TLS=self,sm)

foreach(ranks 1 2 3 8)
  add_test(NAME mpi_${ranks}_ranks
           COMMAND "${MPIEXEC_EXECUTABLE}" ${launch_options} -n ${ranks} $<TARGET_FILE:mpi_tests> --gtest_brief=1)
  # MPI libraries do not free what MPI_Init allocates.
  set_tests_properties(mpi_${ranks}_ranks PROPERTIES LABELS mpi TIMEOUT 300 RUN_SERIAL ON
                       ENVIRONMENT "${loopback};ASAN_OPTIONS=detect_leaks=0")
endforeach()
