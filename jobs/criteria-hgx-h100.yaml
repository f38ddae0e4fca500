# Criteria for the acceptance suite on HGX H100 nodes: 8 GPUs on PCIe 5.0 x16 and NVSwitch, 8 NICs of 400 Gb/s.
#
#   sbatch -N 16 jobs/acceptance.sbatch --criteria jobs/criteria-hgx-h100.yaml
#
# An example to adapt to your contract. Each limit applies to every row that it selects. A limit that selects no row
# makes the verdict incomplete. The comments give what others have published for healthy machines.
expect:
  gpus_per_node: 8
  nics_per_node: 8
  nic_gbit: 400
  gpu_model: H100

tolerance: {warn: 5%, fail: 10%}

limits:
  # Healthy: 51 to 55 GB/s. Azure's node health checks ask for 48.
  - {test: host, op: h2d, engine: ce, load: alone, duplex: 0, min_bytes: 64M, min_gbps: 48}
  - {test: host, op: d2h, engine: ce, load: alone, duplex: 0, min_bytes: 64M, min_gbps: 48}
  # Healthy: 363 to 394 GB/s. Azure asks for 335.
  - {test: p2p, engine: ce, route: direct, load: alone, duplex: 0, min_bytes: 256M, min_gbps: 335}
  # Healthy: about 480 GB/s at 8 GiB. The suite's 1 GiB is a little short of that plateau.
  # This needs NVLink SHARP (NVLS): a ring reaches about 370.
  - {test: collective, op: all_reduce, scope: node, min_bytes: 1G, min_busbw_gbps: 420}
  # One NIC reaches about 390 Gb/s. Remove this limit to check a single node.
  - {test: net, op: copy, engine: nccl, load: alone, duplex: 0, min_bytes: 64M, min_gbps: 320 Gb/s}
