fabricvet_layer(import USES model input LINKS nlohmann_json::nlohmann_json
  SOURCES assemble.cpp formats.cpp measurements.cpp reader.cpp
          common/command_line.cpp common/learnt_prefixes.cpp common/pair_ends.cpp common/pair_names.cpp
          common/processes.cpp common/settings.cpp
          common/deaths.cpp common/json_objects.cpp common/lines.cpp common/markup.cpp common/matrix.cpp
          common/matrix_run.cpp common/node_names.cpp common/prefixes.cpp common/rejoin.cpp common/roll_call.cpp
          common/shapes.cpp common/stream.cpp
          cuda_samples/bandwidth_sample.cpp cuda_samples/p2p_sample.cpp
          nccl_tests/benchmark.cpp nccl_tests/identity.cpp nccl_tests/json.cpp nccl_tests/lines.cpp
          nccl_tests/row.cpp nccl_tests/text.cpp
          nvbandwidth/figures.cpp nvbandwidth/json.cpp nvbandwidth/names.cpp nvbandwidth/text.cpp
          osu/text.cpp
          perftest/json.cpp perftest/lines.cpp perftest/report.cpp perftest/text.cpp)
