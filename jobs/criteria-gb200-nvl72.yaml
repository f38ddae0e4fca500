# Criteria for the acceptance suite on GB200 NVL72 racks: trays of 4 GPUs on C2C, with 4 NICs of 400 Gb/s.
#
#   sbatch -N 18 jobs/acceptance.sbatch --criteria jobs/criteria-gb200-nvl72.yaml
#
# An example to adapt to your contract. Each limit applies to every row that it selects. A limit that selects no row
# makes the verdict incomplete. The comments give what others have published for healthy machines.
expect:
  gpus_per_node: 4
  nics_per_node: 4
  nic_gbit: 400
  gpu_model: GB200

limits:
  # Healthy: 201 GB/s in and 193 out, in a virtual machine.
  - {test: host, op: h2d, engine: ce, load: alone, duplex: 0, min_bytes: 64M, min_gbps: 175}
  - {test: host, op: d2h, engine: ce, load: alone, duplex: 0, min_bytes: 64M, min_gbps: 170}
  # Healthy: 798 to 822 GB/s. A GPU with 16 of its 18 links cannot exceed 731.
  - {test: rack, engine: ce, initiator: dst, load: alone, min_bytes: 512M, min_gbps: 750}
  # Healthy: 746 to 770 GB/s.
  - {test: p2p, engine: ce, route: direct, load: alone, duplex: 0, min_bytes: 256M, min_gbps: 690}
  # One NIC reaches about 390 Gb/s. Verbs test it whatever NCCL's version.
  - {test: net, op: copy, engine: verbs, route: direct, load: alone, duplex: 0, min_gbps: 340 Gb/s}
  # Add your vendor's figure for the whole rack:
  # - {test: collective, op: all_reduce, scope: rack, min_bytes: 1G, min_busbw_gbps: ...}
