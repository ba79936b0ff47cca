"""Collections of samples, and ways to join and split them."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import borch
from borch._core.absent import module_getattr
from borch._core.errors import mistake, warn
from borch._core.generator import Generator, default_generator
from borch._core.tensor import Tensor

__getattr__ = module_getattr(__name__)

T_co = TypeVar("T_co", covariant=True)


def samples_at(dataset: Any, indices: Iterable[Any]) -> Any:
    """Several samples, in one call if the dataset offers `__getitems__`."""
    several = getattr(dataset, "__getitems__", None)
    return several(indices) if several else [dataset[index] for index in indices]


class Dataset(Generic[T_co]):
    """Samples by index. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, index: Any) -> T_co:
        message = "Subclasses of Dataset should implement __getitem__."
        raise mistake(NotImplementedError, message, "data.no_getitem", dataset=type(self).__name__)

    def __add__(self, other: Dataset[T_co]) -> Dataset[T_co]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[T_co], Iterable[T_co]):
    """A stream of samples. A subclass defines `__iter__`."""

    def __add__(self, other: Dataset[T_co]) -> Dataset[T_co]:
        return ChainDataset([self, other])


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample `i` is the tuple of row `i` of each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        try:
            sizes = [tensor.size(0) for tensor in tensors]
        except TypeError as error:  # an array's `size` is a number
            found = [type(each).__name__ for each in tensors]
            raise mistake(TypeError, str(error), "data.not_tensors", found=found) from None
        if len(set(sizes)) > 1:
            message = "Size mismatch between tensors"
            raise mistake(AssertionError, message, "data.lengths", lengths=sizes)
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([tensor[index] for tensor in self.tensors])

    def __len__(self) -> int:
        return self.tensors[0].size(0)


class StackDataset(Dataset[Any]):
    """Datasets side by side: a sample is a tuple of theirs, or a dict if they were named."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if args and kwargs:
            message = (
                "Supported either ``tuple``- (via ``args``) or``dict``- (via ``kwargs``) like "
                "input/output, but both types are given."
            )
            raise mistake(ValueError, message)
        lengths = {len(dataset) for dataset in args or kwargs.values()}
        if not lengths:
            raise mistake(ValueError, "At least one dataset should be passed")
        if len(lengths) > 1:
            raise mistake(ValueError, "Size mismatch between datasets")
        self.datasets, self._length = args or kwargs, lengths.pop()

    def _members(self) -> Iterable[Any]:
        return self.datasets.values() if isinstance(self.datasets, dict) else self.datasets

    def _sample(self, parts: Iterable[Any]) -> Any:
        is_named = isinstance(self.datasets, dict)
        return dict(zip(self.datasets, parts, strict=True)) if is_named else tuple(parts)

    def __getitem__(self, index: Any) -> Any:
        return self._sample([member[index] for member in self._members()])

    def __getitems__(self, indices: list[Any]) -> list[Any]:
        columns = [samples_at(member, indices) for member in self._members()]
        return [self._sample(parts) for parts in zip(*columns, strict=True)]

    def __len__(self) -> int:
        return self._length


class ConcatDataset(Dataset[T_co]):
    """Datasets one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise mistake(AssertionError, "datasets should not be an empty iterable")
        if any(isinstance(each, IterableDataset) for each in self.datasets):
            raise mistake(AssertionError, "ConcatDataset does not support IterableDataset")
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, idx: int) -> T_co:
        if idx < -len(self):
            raise mistake(ValueError, "absolute value of index should not exceed dataset length")
        position = idx + len(self) if idx < 0 else idx
        part = bisect.bisect_right(self.cumulative_sizes, position)
        return self.datasets[part][position - (self.cumulative_sizes[part - 1] if part else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[Any]):
    """Streams one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = datasets

    def _streams(self) -> Iterator[Any]:
        for dataset in self.datasets:
            if not isinstance(dataset, IterableDataset):
                raise mistake(AssertionError, "ChainDataset only supports IterableDataset")
            yield dataset

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self._streams())

    def __len__(self) -> int:
        return sum(map(len, self._streams()))


class Subset(Dataset[T_co]):
    """The samples of `dataset` at `indices`."""

    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices
        kind = type(self)
        if kind.__getitem__ is not Subset.__getitem__ and kind.__getitems__ is Subset.__getitems__:
            message = (
                f"{kind.__name__} overrides __getitem__ but not __getitems__. When subclassing "
                "Subset and overriding __getitem__, you must also override __getitems__ to ensure "
                "DataLoader works correctly with your custom logic."
            )
            raise mistake(NotImplementedError, message)

    def __getitem__(self, idx: Any) -> T_co:
        inner = [self.indices[each] for each in idx] if isinstance(idx, list) else self.indices[idx]
        return self.dataset[inner]

    def __getitems__(self, indices: list[int]) -> list[T_co]:
        return samples_at(self.dataset, [self.indices[each] for each in indices])

    def __len__(self) -> int:
        return len(self.indices)


def _counts(fractions: Sequence[float], total: int) -> list[int]:
    """Round each share down, then hand out what is left, one sample to each in turn."""
    for index, fraction in enumerate(fractions):
        if not 0 <= fraction <= 1:
            raise mistake(ValueError, f"Fraction at index {index} is not between 0 and 1")
    counts = [math.floor(total * fraction) for fraction in fractions]
    for turn in range(total - sum(counts)):
        counts[turn % len(counts)] += 1
    for index, count in enumerate(counts):
        if not count:
            warn(f"Length of split at index {index} is 0. This might result in an empty dataset.")
    return counts


def random_split(
    dataset: Any, lengths: Sequence[Any], generator: Generator | None = default_generator
) -> list[Subset[Any]]:
    """Deal the samples at random into subsets, whose `lengths` are counts or fractions."""
    total = len(dataset)
    if math.isclose(sum(lengths), 1) and sum(lengths) <= 1:
        lengths = _counts(lengths, total)
    if sum(lengths) != total:
        message = "Sum of input lengths does not equal the length of the input dataset!"
        raise mistake(ValueError, message, "data.split", lengths=list(lengths), size=total)
    order = borch.randperm(sum(lengths), generator=generator).tolist()
    bounds = itertools.pairwise(itertools.accumulate(lengths, initial=0))
    return [Subset(dataset, order[start:end]) for start, end in bounds]
