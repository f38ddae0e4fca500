fabricvet_unit_test(mpi SOURCES watchdog_test.cpp)
