"""Pictures for notebooks, drawn without matplotlib.

They take borch's tensors and models, real PyTorch's, numpy arrays and lists.
"""

from borch.viz._charts import Chart, plot, scatter
from borch.viz._graph import graph
from borch.viz._heatmap import heatmap
from borch.viz._images import images
from borch.viz._picture import Picture, row
from borch.viz._progress import Progress, progress
from borch.viz._summary import summary
from borch.viz._tensor import tensor

__all__ = [
    "Chart",
    "Picture",
    "Progress",
    "graph",
    "heatmap",
    "images",
    "plot",
    "progress",
    "row",
    "scatter",
    "summary",
    "tensor",
]
