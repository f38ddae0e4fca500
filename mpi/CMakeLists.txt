fabricvet_layer(mpi USES ports measure LINKS MPI::MPI_CXX Threads::Threads ${CMAKE_DL_LIBS}
  SOURCES collective_transfer.cpp engine.cpp executor.cpp job.cpp library.cpp mailbox.cpp polled_transfer.cpp heartbeat.cpp
          lags.cpp signals.cpp watchdog.cpp)
