fabricvet_layer(judge USES model cabling input topology LINKS Threads::Threads
  SOURCES coverage.cpp criteria.cpp judge.cpp limits.cpp narrowing.cpp not_covered.cpp resolution.cpp run_index.cpp
          checks/baseline.cpp checks/consistency.cpp checks/counters.cpp checks/link_states.cpp
          checks/logs.cpp checks/losses.cpp checks/modules.cpp checks/moments.cpp checks/nvls.cpp checks/ports.cpp
          checks/racks.cpp checks/settings.cpp
          checks/sightings.cpp checks/sweeps.cpp checks/transports.cpp
          contract/codes.cpp contract/expectations.cpp contract/limits.cpp contract/line_rate.cpp
          contract/read_expectations.cpp contract/read_limits.cpp contract/settle.cpp contract/versions.cpp
          expect/agreement.cpp expect/baseline.cpp expect/fabric.cpp expect/floors.cpp expect/light_leaves.cpp
          expect/links_alone.cpp expect/norms.cpp expect/peers.cpp expect/racks.cpp expect/regularity.cpp expect/sag.cpp
          expect/witnesses.cpp
          history/arrears.cpp history/debts.cpp history/ledger.cpp history/norms.cpp history/places.cpp history/proofs.cpp
          history/shortfalls.cpp history/standing.cpp
          locate/at_times.cpp locate/bundles.cpp locate/chance.cpp locate/common_cause.cpp locate/evidence.cpp
          locate/fabric_wording.cpp locate/failures.cpp locate/jobs.cpp locate/ladder.cpp locate/locate.cpp
          locate/split.cpp locate/suspects.cpp locate/wording.cpp)
