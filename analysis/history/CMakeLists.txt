fabricvet_layer(history USES judge report LINKS nlohmann_json::nlohmann_json
  SOURCES diff.cpp diff_output.cpp latest.cpp merge.cpp speeds.cpp timeline.cpp trend.cpp trend_output.cpp)
