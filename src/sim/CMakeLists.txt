fabricvet_layer(sim USES ports input
  SOURCES cluster.cpp collective.cpp design.cpp fabric.cpp inventory.cpp sharing.cpp simulator.cpp
          transfer.cpp)
