expect: {nodes: 2, gpus_per_node: 8, nics_per_node: 8, gpu_model: H100}
tolerance: {warn: 5%, fail: 10%}
limits:
  - {test: host, op: h2d, engine: ce, duplex: 0, min_gbps: 40}
  - {test: collective, op: all_reduce, scope: node, min_bytes: 1M, min_busbw_gbps: 100}
