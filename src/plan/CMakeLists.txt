fabricvet_layer(plan SOURCES axes.cpp collectives.cpp estimate.cpp in_node.cpp net.cpp plan.cpp schedule.cpp sizes.cpp skips.cpp USES model)
