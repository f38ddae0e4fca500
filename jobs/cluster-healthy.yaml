# A healthy cluster, for trying plans and criteria:
#   fabricvet simulate jobs/cluster-healthy.yaml
node_type: hgx-h100   # or hgx-a100, hgx-b200, hgx-h100-4nic, cube-mesh-v100, pcie-dual-socket
nodes: 32             # node0001 to node0032
nodes_per_leaf: 16    # leaf01 and leaf02
noise: 1%             # the relative deviation of one sample
spread: 1%            # the relative deviation between healthy parts
seed: 1
