"""Connectionist temporal classification: sums over all alignments of labels to time steps.

A path moves through states that alternate blanks and labels: (blank, l1, blank, l2, ..., blank).
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
Indices = NDArray[np.intp]


class Alignment(NamedTuple):
    """Per sample: the class of each state, padded with blanks, and the counts of states and steps."""

    states: Indices
    state_counts: Indices
    step_counts: Indices


def alignment(targets: Indices, steps: Indices, lengths: Indices, blank: int) -> Alignment:
    """`targets` has a padded row per sample, or is all the rows joined."""
    longest = int(lengths.max())
    used = np.arange(longest) < lengths[:, None]
    states = np.full((len(lengths), 2 * longest + 1), blank, np.intp)
    states[:, 1::2][used] = targets if targets.ndim == 1 else targets[:, :longest][used]
    return Alignment(states, 2 * lengths + 1, steps)


def _reach(emissions: Floats, states: Indices) -> Floats:
    """The log-probability of being in each state after 0, 1, 2, ... steps."""
    steps, samples, count = emissions.shape
    # A path may skip a blank, but only between labels that differ.
    skips = np.zeros((samples, count), bool)
    skips[:, 3::2] = states[:, 3::2] != states[:, 1:-2:2]
    table = np.full((steps + 1, samples, count + 2), -np.inf, emissions.dtype)
    table[0, :, 2] = 0
    for before, after, emission in zip(table, table[1:], emissions, strict=False):
        arriving = np.logaddexp(before[:, 2:], before[:, 1:-1])
        np.logaddexp(arriving, before[:, :-2], out=arriving, where=skips)
        np.add(arriving, emission, out=after[:, 2:])
    return table[:, :, 2:]


def _emissions(log_probs: Floats, states: Indices) -> Floats:
    return np.take_along_axis(log_probs, states[None], 2)


def ctc_forward(log_probs: Floats, paths: Alignment) -> tuple[Floats, Floats]:
    """Each sample's negative log-likelihood, and the table that the backward pass needs."""
    table = _reach(_emissions(log_probs, paths.states), paths.states)
    samples, last = np.arange(len(paths.states)), paths.state_counts - 1
    ends = table[paths.step_counts, samples]
    on_label = np.where(last > 0, ends[samples, last - 1], -np.inf)
    return -np.logaddexp(ends[samples, last], on_label), table[1:]


def ctc_backward(log_probs: Floats, paths: Alignment, losses: Floats, table: Floats) -> Floats:
    """The gradient of each loss, taken as PyTorch does: as if through a log-softmax as well."""
    steps, samples, classes = log_probs.shape
    rows, times = np.arange(samples)[:, None], np.arange(steps)[:, None, None]
    places = np.arange(paths.states.shape[1])
    # The ways to finish from a state are the ways to reach it in the mirrored problem.
    mirrored_places = (paths.state_counts[:, None] - 1 - places).clip(0)
    mirror = (paths.step_counts[:, None] - 1 - times).clip(0), rows, mirrored_places
    emissions = _emissions(log_probs, paths.states)
    finishing = _reach(emissions[mirror], paths.states[rows, mirrored_places])[1:][mirror]
    shares = np.exp(table + finishing - emissions + losses[:, None])
    shares = np.where(places < paths.state_counts[:, None], shares, 0)
    bins = (times * samples + rows) * classes + paths.states
    expected = np.bincount(bins.reshape(-1), shares.reshape(-1), log_probs.size)
    grad = np.exp(log_probs) - expected.reshape(log_probs.shape).astype(log_probs.dtype)
    grad[(losses == np.inf)[:, None] | (log_probs == -np.inf)] = np.nan
    return np.where(times < paths.step_counts[:, None], grad, 0)
