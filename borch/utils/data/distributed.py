"""One process's share of a dataset. It needs no process group if the rank is given."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sized

import borch
from borch._core.absent import module_getattr, refusal
from borch._core.errors import mistake
from borch._core.generator import Generator
from borch.utils.data.sampler import Sampler, batch_count

__getattr__ = module_getattr(__name__)


class DistributedSampler(Sampler[int]):
    """Every `num_replicas`-th index of an order that all ranks agree on."""

    def __init__(
        self,
        dataset: Sized,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        if num_replicas is None or rank is None:
            raise refusal("DistributedSampler without num_replicas and rank")
        if not 0 <= rank < num_replicas:
            message = f"Invalid rank {rank}, rank should be in the interval [0, {num_replicas - 1}]"
            raise mistake(ValueError, message)
        self.dataset, self.num_replicas, self.rank = dataset, num_replicas, rank
        self.shuffle, self.seed, self.drop_last, self.epoch = shuffle, seed, drop_last, 0
        self.num_samples = batch_count(len(dataset), num_replicas, drop_last)
        self.total_size = self.num_samples * num_replicas

    def set_epoch(self, epoch: int) -> None:
        """Choose the shuffle. Without this call, every pass has the same order."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[int]:
        size, generator = len(self.dataset), Generator().manual_seed(self.seed + self.epoch)
        order = borch.randperm(size, generator=generator).tolist() if self.shuffle else range(size)
        return itertools.islice(
            itertools.cycle(order), self.rank, self.total_size, self.num_replicas
        )

    def __len__(self) -> int:
        return self.num_samples
