# Criteria for the acceptance suite on HGX A100 nodes: 8 GPUs on PCIe 4.0 x16 and NVSwitch, 8 NICs of 200 Gb/s.
#
#   sbatch -N 16 jobs/acceptance.sbatch --criteria jobs/criteria-hgx-a100.yaml
#
# An example to adapt to your contract. Each limit applies to every row that it selects. A limit that selects no row
# makes the verdict incomplete. The comments give what others have published for healthy machines.
expect:
  gpus_per_node: 8
  nics_per_node: 8
  gpu_model: A100

tolerance: {warn: 5%, fail: 10%}

limits:
  # Healthy: about 26 GB/s. Azure's node health checks ask for 21.
  - {test: host, op: h2d, engine: ce, load: alone, duplex: 0, min_bytes: 64M, min_gbps: 21}
  - {test: host, op: d2h, engine: ce, load: alone, duplex: 0, min_bytes: 64M, min_gbps: 21}
  # Healthy: 271 to 277 GB/s. Azure asks for 235.
  - {test: p2p, engine: ce, route: direct, load: alone, duplex: 0, min_bytes: 256M, min_gbps: 235}
  # Healthy: about 232 GB/s at 8 GiB. The suite's 1 GiB is a little short of that plateau.
  - {test: collective, op: all_reduce, scope: node, min_bytes: 1G, min_busbw_gbps: 200}
  # One NIC reaches about 180 Gb/s. Remove this limit to check a single node.
  - {test: net, op: copy, engine: nccl, load: alone, duplex: 0, min_bytes: 64M, min_gbps: 160 Gb/s}
