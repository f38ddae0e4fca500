fabricvet_layer(topology SOURCES machine.cpp names.cpp network.cpp paths.cpp ports.cpp rails.cpp ring.cpp traffic.cpp USES model fabric)
