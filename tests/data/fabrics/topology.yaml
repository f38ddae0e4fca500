---
- topology: racks
  block:
    block_sizes: [2]
    blocks:
      - block: rack1
        nodes: node[01-02]
- topology: network
  cluster_default: true
  tree:
    switches:
      - switch: leaf01
        nodes: node[01-02]
      - switch: spine01
        children: leaf01
