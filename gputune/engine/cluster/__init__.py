"""Fits on the workers of a Dask cluster. Dask itself is imported only when a cluster is used."""

from gputune.engine.cluster.connection import connect, local_gpus
from gputune.engine.cluster.roster import survey
from gputune.engine.cluster.workers import DaskWorkers

__all__ = ["DaskWorkers", "connect", "local_gpus", "survey"]
