fabricvet_layer(probe USES ports)
