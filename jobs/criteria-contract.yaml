# A contract with every kind of requirement, for eight HGX H100 nodes. docs/criteria.md explains them.
#
#   fabricvet check all.h5 --criteria jobs/criteria-contract.yaml
#
# The figures are examples: put in your own. The soak is a job of its own, so one acceptance run alone is incomplete.
expect:
  nodes: 8
  gpus_per_node: 8
  gpu_model: H100
  ports:
    - {role: fabric, count: 8, gbit: 400}
  min_driver: 550.54
  min_cuda: 12.4
  nccl: [2.26, 2.27]
  min_nic_firmware: 28.39
  tests: [host, p2p, net, collective]
  soak: 2h

limits:
  # Each link, against its own line rate and against the others.
  - {test: host, engine: ce, load: alone, duplex: 0, min_of_line_rate: 75%, min_of_median: 90%}
  - {test: p2p, engine: ce, load: alone, duplex: 0, min_gbps: 335}
  # One port of every node.
  - {test: net, nic: mlx5_0, op: copy, load: alone, duplex: 0, min_gbps: 360 Gb/s}
  # All of a node's ports at once.
  - {test: net, engine: nccl, load: together, duplex: 0, min_total_gbps: 2800 Gb/s}

groups:
  - name: first delivery
    nodes: node[0001-0004]
    expect: {min_driver: 535}
    limits:
      - {test: p2p, engine: ce, load: alone, duplex: 0, min_gbps: 320}

fail_on_warnings: [rising-errors, pcie-downtrained, port-rate]

waivers:
  - {code: slow-nic, node: node0007, nic: mlx5_3, reason: The vendor replaces the cable in May}
