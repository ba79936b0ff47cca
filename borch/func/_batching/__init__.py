"""How vmap runs a primitive on a whole batch: by a rule of its own, by its family, or in a loop."""

from borch.func._batching import indices, layers, losses, products, shapes
from borch.func._batching.level import BatchLevel
