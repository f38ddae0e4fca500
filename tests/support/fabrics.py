"""Leaf-spine fabrics, and their dumps as ibnetdiscover writes them and ibsim reads them."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple


class Port(NamedTuple):
    device: str  # A switch's name, or an adapter's description: "node0001 mlx5_0".
    number: int = 1


@dataclass
class Cable:
    lower: Port
    upper: Port
    rate: str = "4xHDR"


def rail_fabric(groups: int = 2, nodes: int = 4, rails: int = 2, spines: int = 2) -> list[Cable]:
    """Each group of nodes has a leaf for each rail, and each leaf two cables to each spine."""
    cables = []
    for leaf in range(groups * rails):
        name = f"leaf{leaf + 1:02}"
        for i in range(nodes):
            adapter = f"node{leaf // rails * nodes + i + 1:04} mlx5_{leaf % rails}"
            cables.append(Cable(Port(adapter), Port(name, i + 1)))
        for i in range(2 * spines):
            cables.append(Cable(Port(name, nodes + i + 1), Port(f"spine{i // 2 + 1:02}", 2 * leaf + i % 2 + 1)))
    return cables


def cable_at(cables: list[Cable], device: str, number: int = 1) -> Cable:
    return next(cable for cable in cables if cable.lower == (device, number))


def ibnetdiscover(cables: list[Cable]) -> str:
    links: dict[str, list[tuple[int, Port, str]]] = defaultdict(list)
    for cable in cables:
        links[cable.lower.device].append((cable.lower.number, cable.upper, cable.rate))
        links[cable.upper.device].append((cable.upper.number, cable.lower, cable.rate))
    switches = {cable.upper.device for cable in cables}

    def guid(device: str) -> int:
        """From the name, so that it stays when cables change."""
        return int.from_bytes(hashlib.sha256(device.encode()).digest()[:6], "big") << 8

    def name(device: str) -> str:
        return f'"{"S" if device in switches else "H"}-{guid(device):016x}"'

    def port(device: str, number: int) -> str:
        return f"[{number}]" if device in switches else f"[{number}]({guid(device) + number:x}) "

    lines = ["#", "# Topology file: generated on Thu Jan  1 00:00:00 2026", "#"]
    for device in sorted(links, key=lambda device: device not in switches):
        lines += ["", "vendid=0x2c9", f"devid={'0xd2f0' if device in switches else '0x101b'}"]
        if device in switches:
            size = max(8, *(number for number, _, _ in links[device]))
            lines += [f"switchguid=0x{guid(device):x}({guid(device):x})"]
            lines += [f'Switch\t{size} {name(device)}\t\t# "{device}" enhanced port 0 lid 0 lmc 0']
        else:
            lines += [f"caguid=0x{guid(device):x}", f'Ca\t1 {name(device)}\t\t# "{device}"']
        own = "" if device in switches else "lid 0 lmc 0 "
        for number, peer, rate in sorted(links[device]):
            ends = f"{port(device, number)}\t{name(peer.device)}{port(*peer)}"
            lines.append(f'{ends}\t\t# {own}"{peer.device}" lid 0 {rate}')
    return "\n".join(lines) + "\n"
