"""A softmax over many classes that spends little on the rare ones."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import borch
from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch._ops.nn.operands import recorded_as
from borch.nn.modules.container import ModuleList, Sequential
from borch.nn.modules.linear import Linear
from borch.nn.modules.module import Module

__all__ = ["AdaptiveLogSoftmaxWithLoss"]
__getattr__ = module_getattr(__name__)


class _ASMoutput(NamedTuple):
    output: Tensor
    loss: Tensor


def _shape_problem(input: Tensor, target: Tensor) -> str | None:
    rank = target.dim()
    if rank > 1:
        return "0D or 1D target tensor expected, multi-target not supported"
    if rank and input.size(0) != len(target):
        return "Input and target should have the same size in the batch dimension."
    if input.dim() != rank + 1:
        found = f"but found inputs with size {input.shape}"
        return f"{rank}D target tensor expects {rank + 1}D input tensors, {found}"
    return None


class AdaptiveLogSoftmaxWithLoss(Module):
    """Classes are numbered from the most frequent, and `cutoffs` splits them into clusters.

    The head scores the first cluster's classes and each other cluster as a whole. The tail scores
    the classes within those, each cluster through a layer `div_value` times narrower than the last.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        bounds = [*cutoffs, n_classes]
        if len(bounds) == 1:
            raise mistake(ValueError, "cutoffs should be a sequence of length larger than 0")
        if any(low >= high or low % 1 for low, high in itertools.pairwise([0, *bounds])):
            message = (
                "cutoffs should be a sequence of unique, positive integers sorted in an increasing "
                "order, where each value is between 1 and n_classes-1"
            )
            raise mistake(ValueError, message)
        self.in_features, self.n_classes, self.cutoffs = in_features, n_classes, bounds
        self.div_value, self.head_bias = div_value, head_bias
        self.shortlist_size, self.n_clusters = bounds[0], len(bounds) - 1
        self.head_size = self.shortlist_size + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for depth, (low, high) in enumerate(itertools.pairwise(bounds), 1):
            sizes = itertools.pairwise(
                (in_features, int(in_features // div_value**depth), high - low)
            )
            self.tail.append(Sequential(*[Linear(*pair, False, device, dtype) for pair in sizes]))

    def reset_parameters(self) -> None:
        for layer in (self.head, *itertools.chain.from_iterable(self.tail)):
            layer.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> _ASMoutput:
        """Return the log-probability of each target, and the mean of their negatives."""
        if problem := _shape_problem(input_, target_):
            raise mistake(RuntimeError, problem)
        inputs, labels = (input_, target_) if target_.ndim else (input_[None], target_[None])
        if ((labels < 0) | (labels >= self.n_classes)).any():
            found = (
                f"but values in range [{labels.min().item()}, {labels.max().item()}] were found. "
            )
            message = f"Target values should be in [0, {self.n_classes - 1}], {found}"
            raise mistake(RuntimeError, message)
        in_head, in_cluster = labels, inputs.new_zeros(len(labels))
        for index, (low, high) in enumerate(itertools.pairwise(self.cutoffs)):
            members = (labels >= low) & (labels < high)
            if members.any():
                scores = self.tail[index](inputs[members]).log_softmax(1)
                in_cluster[members] = scores.gather(1, labels[members, None] - low)[:, 0]
                in_head = in_head.masked_fill(members, self.shortlist_size + index)
        output = in_cluster + self.head(inputs).log_softmax(1).gather(1, in_head[:, None])[:, 0]
        return _ASMoutput(output if target_.ndim else output.squeeze(0), (-output).mean())

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probabilities of all classes, for input of shape (batch, in_features)."""
        head, first = self.head(input).log_softmax(1), self.shortlist_size
        clusters = [
            layers(input).log_softmax(1) + head[:, column, None]
            for column, layers in enumerate(self.tail, first)
        ]
        return recorded_as(borch.cat([head[:, :first], *clusters], 1), "CopySlices")

    def predict(self, input: Tensor) -> Tensor:
        """The likeliest class of each sample."""
        best: Tensor = self.head(input).argmax(1)
        # A class is never likelier than its cluster, so a class that wins in the head wins overall.
        undecided = best >= self.shortlist_size
        if undecided.any():
            best[undecided] = self.log_prob(input[undecided]).argmax(1)
        return best
