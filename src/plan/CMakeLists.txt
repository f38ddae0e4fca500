fabricvet_layer(plan
  SOURCES axes.cpp catalogue.cpp collectives.cpp estimate.cpp job.cpp net.cpp one_gpu.cpp pairs.cpp plan.cpp refusals.cpp
          retest.cpp schedule.cpp sizes.cpp skips.cpp suites.cpp
  USES model)
