fabricvet_unit_test(mpi SOURCES lags_test.cpp watchdog_test.cpp)
