"""What every benchmark is told."""

from collections.abc import Sequence
from dataclasses import dataclass

from flink_install import Flink
from peer import Peer

# Tasks per unit, and also the number of slaves and of TaskManagers. The targets are set for this value.
PARALLELISM = 2


@dataclass(frozen=True)
class Options:
    runs: int
    flink: Flink | None
    peers: Sequence[Peer]

    def peers_for(self, workload: str) -> list[Peer]:
        return [peer for peer in self.peers if peer.workload == workload]
