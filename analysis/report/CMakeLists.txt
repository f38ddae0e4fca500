fabricvet_layer(report
  SOURCES answers/clocks.cpp answers/latency.cpp answers/sharing.cpp answers/staged_pairs.cpp answers/staging.cpp
          cabling.cpp compare_json.cpp compare_text.cpp csv.cpp json.cpp prometheus.cpp
          figures.cpp library_note.cpp part_rates.cpp requirements.cpp soak.cpp slurm.cpp summary.cpp tables.cpp text.cpp
          ticket/command.cpp ticket/devices.cpp ticket/output.cpp ticket/ticket.cpp
          verdict_json.cpp verdict_junit.cpp verdict_text.cpp wording.cpp
  USES model cabling topology compare judge LINKS nlohmann_json::nlohmann_json)
