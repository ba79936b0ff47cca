"""The orders in which a loader visits a dataset.

A sampler draws when its first index is asked for, not when it is iterated over. The seeded
order depends on that, because the loader draws in between.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

import borch
from borch._core.absent import module_getattr
from borch._core.dtypes import float64
from borch._core.errors import mistake
from borch._core.generator import Generator, default_generator

__getattr__ = module_getattr(__name__)

T_co = TypeVar("T_co", covariant=True)


def draw_seed(generator: Generator | None) -> int:
    return int((generator or default_generator).long_words(1)[0]) % 2**63


def _check_count(name: str, value: object) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value <= 0:
        message = f"{name} should be a positive integer value, but got {name}={value}"
        raise mistake(ValueError, message, "data.count", option=name, value=str(value))


def _check_flag(name: str, value: object, kind: type[Exception] = ValueError) -> None:
    if not isinstance(value, bool):
        raise mistake(kind, f"{name} should be a boolean value, but got {name}={value}")


def in_batches(items: Iterator[Any], size: int, drop_last: bool) -> Iterator[list[Any]]:
    while len(batch := list(itertools.islice(items, size))) == size:
        yield batch
    if batch and not drop_last:
        yield batch


def batch_count(total: int, size: int, drop_last: bool) -> int:
    return total // size if drop_last else -(-total // size)


class Sampler(Generic[T_co]):
    """Yields indices into a dataset. A subclass defines `__iter__`."""

    def __iter__(self) -> Iterator[T_co]:
        raise NotImplementedError


class SequentialSampler(Sampler[int]):
    """Every index, in order."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """Indices in a new random order on each pass."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        self.data_source, self.replacement = data_source, replacement
        self._num_samples, self.generator = num_samples, generator
        _check_flag("replacement", replacement, TypeError)
        _check_count("num_samples", self.num_samples)

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        size = len(self.data_source)
        generator = self.generator or Generator().manual_seed(draw_seed(None))
        block = 32 if self.replacement else size
        whole, rest = divmod(self.num_samples, block)
        # PyTorch shuffles once more even for no samples, which only a shared generator can tell.
        for index in range(whole + bool(rest or self.generator)):
            count = block if index < whole else rest
            if self.replacement:
                yield from borch.randint(size, (count,), generator=generator).tolist()
            else:
                yield from borch.randperm(size, generator=generator).tolist()[:count]

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices, in a new random order on each pass."""

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        order = borch.randperm(len(self.indices), generator=self.generator).tolist()
        yield from (self.indices[position] for position in order)

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """Indices drawn with chances in proportion to `weights`."""

    def __init__(
        self,
        weights: Sequence[float],
        num_samples: int,
        replacement: bool = True,
        generator: Generator | None = None,
    ) -> None:
        _check_count("num_samples", num_samples)
        _check_flag("replacement", replacement)
        self.weights = borch.as_tensor(weights, dtype=float64)
        if self.weights.ndim != 1:
            message = f"weights should be a 1d sequence but given weights have shape {tuple(self.weights.shape)}"
            raise mistake(ValueError, message)
        self.num_samples, self.replacement, self.generator = num_samples, replacement, generator

    def __iter__(self) -> Iterator[int]:
        drawn = self.weights.multinomial(
            self.num_samples, self.replacement, generator=self.generator
        )
        yield from drawn.tolist()

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[int]]):
    """Groups another sampler's indices into lists of `batch_size`."""

    def __init__(self, sampler: Iterable[int], batch_size: int, drop_last: bool) -> None:
        _check_count("batch_size", batch_size)
        _check_flag("drop_last", drop_last)
        self.sampler: Any = sampler
        self.batch_size, self.drop_last = batch_size, drop_last

    def __iter__(self) -> Iterator[list[int]]:
        yield from in_batches(iter(self.sampler), self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return batch_count(len(self.sampler), self.batch_size, self.drop_last)
