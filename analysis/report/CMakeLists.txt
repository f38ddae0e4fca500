fabricvet_layer(report
  SOURCES answers/clocks.cpp answers/latency.cpp answers/sharing.cpp answers/staged_pairs.cpp answers/staging.cpp
          csv.cpp figures.cpp headline.cpp library_note.cpp summary.cpp tables.cpp text.cpp totals.cpp
  USES model)
