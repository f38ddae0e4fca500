fabricvet_layer(import USES model input LINKS nlohmann_json::nlohmann_json
  SOURCES assemble.cpp formats.cpp measurements.cpp reader.cpp
          common/command_line.cpp common/deaths.cpp common/json_objects.cpp common/matrix.cpp common/matrix_run.cpp
          common/processes.cpp common/settings.cpp common/stream.cpp common/hosts/node_names.cpp
          common/hosts/pair_ends.cpp common/hosts/pair_names.cpp common/hosts/roll_call.cpp
          common/lines/learnt_prefixes.cpp common/lines/lines.cpp common/lines/markup.cpp common/lines/prefixes.cpp
          common/lines/rejoin.cpp common/lines/shapes.cpp
          cuda_samples/bandwidth_sample.cpp cuda_samples/p2p_sample.cpp
          nccl_tests/benchmark.cpp nccl_tests/identity.cpp nccl_tests/json.cpp nccl_tests/lines.cpp
          nccl_tests/row.cpp nccl_tests/text.cpp
          nvbandwidth/figures.cpp nvbandwidth/json.cpp nvbandwidth/names.cpp nvbandwidth/text.cpp
          osu/text.cpp
          perftest/json.cpp perftest/lines.cpp perftest/report.cpp perftest/text.cpp)
