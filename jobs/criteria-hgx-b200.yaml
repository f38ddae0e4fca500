# Criteria for the acceptance suite on HGX B200 nodes: 8 GPUs on PCIe 5.0 x16 and NVSwitch, 8 NICs of 400 Gb/s.
#
#   sbatch -N 16 jobs/acceptance.sbatch --criteria jobs/criteria-hgx-b200.yaml
#
# An example to adapt to your contract. Each limit applies to every row that it selects. A limit that selects no row
# makes the verdict incomplete. The comments give what others have published for healthy machines.
expect:
  gpus_per_node: 8
  nics_per_node: 8
  nic_gbit: 400
  gpu_model: B200

tolerance: {warn: 5%, fail: 10%}

limits:
  # As for H100, which has the same link: 51 to 55 GB/s.
  - {test: host, op: h2d, engine: ce, load: alone, duplex: 0, min_bytes: 64M, min_gbps: 48}
  - {test: host, op: d2h, engine: ce, load: alone, duplex: 0, min_bytes: 64M, min_gbps: 48}
  # As for GB200, which has the same links: 746 to 770 GB/s.
  - {test: p2p, engine: ce, route: direct, load: alone, duplex: 0, min_bytes: 256M, min_gbps: 690}
  # Healthy: about 840 GB/s at 16 GiB with NVLS, and 680 by a ring. The suite's 1 GiB is short of that plateau.
  # AWS's health check warns below 600.
  - {test: collective, op: all_reduce, scope: node, min_bytes: 1G, min_busbw_gbps: 600}
  # One NIC reaches about 390 Gb/s. Remove this limit to check a single node.
  - {test: net, op: copy, engine: nccl, load: alone, duplex: 0, min_bytes: 64M, min_gbps: 320 Gb/s}
