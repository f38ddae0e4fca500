fabricvet_layer(cabling USES model fabric
  SOURCES audit.cpp findings.cpp in_run.cpp
          peers/hosts.cpp peers/links.cpp peers/nodes.cpp peers/uplinks.cpp
          plan/compare.cpp plan/conflicts.cpp plan/places.cpp)
