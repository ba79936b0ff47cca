"""The explainers, a family to a file. Importing a file registers its explainers."""

from borch_kernel.explain.rules import (
    arguments,
    broadcasting,
    checkpoints,
    data,
    devices,
    dtypes,
    general,
    gradients,
    graphs,
    indices,
    layer_inputs,
    losses,
    modules,
    optimizers,
    products,
    sampling,
    scalars,
    shapes,
    writes,
)
