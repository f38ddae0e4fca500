fabricvet_layer(ports USES model)
