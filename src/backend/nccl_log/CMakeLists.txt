fabricvet_layer(nccl_log SOURCES connections.cpp log.cpp mnnvl.cpp parse.cpp settings.cpp wishes.cpp USES model)
