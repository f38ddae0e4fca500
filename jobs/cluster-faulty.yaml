# A cluster with faults of the kinds that a new one often has:
#   fabricvet simulate jobs/cluster-faulty.yaml
node_type: hgx-a100
nodes: 64
nodes_per_leaf: 16
seed: 1
# A factor is the share of its speed that a part keeps; its link state looks normal unless the fault is visible.
# node may be "all". Without gpu, the fault is in all of the node's parts of that kind.
faults:
  - {part: nic, node: node0007, gpu: 3, factor: 0.5}
  - {part: pcie, node: node0040, gpu: 6, factor: 0.5, visible: true}
  - {part: nvlink, node: node0053, gpu: 0, effect: corrupt}   # or hang
  - {part: uplink, leaf: leaf02, factor: 0.4}
