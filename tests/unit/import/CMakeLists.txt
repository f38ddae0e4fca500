fabricvet_unit_test(import SOURCES assemble_test.cpp bandwidth_sample_test.cpp lines_test.cpp nccl_test.cpp nvbandwidth_test.cpp osu_test.cpp p2p_sample_test.cpp
  pair_ends_test.cpp perftest_test.cpp streams_test.cpp)
