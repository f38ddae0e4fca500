node_type: hgx-h100
nodes: 2
nodes_per_leaf: 2
noise: 0.01
spread: 0.01
seed: 1
faults:
  - {part: nic, node: node0002, gpu: 3, factor: 0.99}
