"""Laying out which hosts led to which: the seeds' hosts on the left, and each further step to the right."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harvestry_common.urls import host_of
from wsdl.exploring import HostLink

MOST_HOSTS = 24
WIDTH = 1100

_MOST_COLUMNS = 4
_ROW = 44
_MARGIN = 30
_LABEL = 230


@dataclass(frozen=True)
class Node:
    host: str
    x: int
    y: int
    radius: int
    urls: int
    has_seed: bool


@dataclass(frozen=True)
class Edge:
    link: HostLink
    path: str
    width: float


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    edges: list[Edge]
    height: int
    width: int = WIDTH


def graph_of(links: Sequence[HostLink], seeds: Sequence[str], urls: Mapping[str, int]) -> Graph | None:
    """`links` come strongest first, and the weakest are left out. `urls` are those known of each host."""
    hosts: dict[str, None] = {}
    drawn = []
    for link in links:
        if len(more := hosts | dict.fromkeys((link.source, link.target))) <= MOST_HOSTS:
            hosts = more
            drawn.append(link)
    if not drawn:
        return None
    seeded = {host_of(seed) for seed in seeds}
    columns = _columns(list(hosts), drawn, seeded)
    height = max(map(len, columns)) * _ROW + _MARGIN
    reached = Counter[str]()
    for link in links:
        reached[link.target] += link.tried
    sizes = {host: urls.get(host, reached[host]) for host in hosts}
    step, largest = (WIDTH - _MARGIN - _LABEL) // max(len(columns) - 1, 1), max(*sizes.values(), 1)
    nodes = {
        host: Node(
            host,
            x=_MARGIN + at * step,
            y=height // 2 + round((row - (len(column) - 1) / 2) * _ROW),
            radius=5 + round(13 * math.sqrt(sizes[host] / largest)),
            urls=sizes[host],
            has_seed=host in seeded,
        )
        for at, column in enumerate(columns)
        for row, host in enumerate(column)
    }
    return Graph(list(nodes.values()), [_edge(x, nodes[x.source], nodes[x.target]) for x in drawn], height)


def _columns(hosts: list[str], links: list[HostLink], seeded: set[str]) -> list[list[str]]:
    led_to = {link.target for link in links}
    first = [host for host in hosts if host in seeded or host not in led_to] or hosts[:1]
    columns, placed = [first], set(first)
    while len(placed) < len(hosts):
        # In the order of their sources, so that few lines cross.
        found = [
            x.target for host in columns[-1] for x in links if x.source == host and x.target not in placed
        ]
        if not found or len(columns) == _MOST_COLUMNS - 1:
            found += [host for host in hosts if host not in placed]
        columns.append(list(dict.fromkeys(found)))
        placed.update(found)
    return columns


def _edge(link: HostLink, source: Node, target: Node) -> Edge:
    # A line that does not lead to the right ends on the right of its target, or bows out to get there.
    end = target.x - target.radius - 3 if target.x > source.x else target.x + target.radius + 3
    middle = (source.x + end) // 2 if target.x != source.x else source.x + _LABEL
    path = f"M{source.x} {source.y}C{middle} {source.y} {middle} {target.y} {end} {target.y}"
    return Edge(link, path, round(1 + math.log10(1 + link.tried), 1))
