fabricvet_layer(topology SOURCES machine.cpp names.cpp network.cpp paths.cpp ports.cpp rails.cpp ring.cpp totals.cpp traffic.cpp USES model fabric)
