fabricvet_layer(cpu SOURCES backend.cpp USES ports measure)
