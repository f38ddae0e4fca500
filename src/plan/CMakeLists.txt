fabricvet_layer(plan
  SOURCES axes.cpp catalogue.cpp collectives.cpp estimate.cpp context.cpp narrow.cpp congestion.cpp net.cpp uplinks.cpp one_gpu.cpp pairs.cpp plan.cpp rack.cpp refusals.cpp
          retest.cpp schedule.cpp sizes.cpp skips.cpp soak.cpp suites.cpp
  USES model topology)
