fabricvet_layer(mpi USES ports measure LINKS MPI::MPI_CXX
  SOURCES collective_lane.cpp engine.cpp executor.cpp job.cpp library.cpp mailbox.cpp polled_lane.cpp pulse.cpp)
