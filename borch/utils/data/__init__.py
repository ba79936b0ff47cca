"""Datasets, and the loader that serves them in batches."""

from borch._core.absent import module_getattr
from borch.utils.data._utils.collate import default_collate, default_convert
from borch.utils.data._utils.worker import get_worker_info
from borch.utils.data.dataloader import DataLoader
from borch.utils.data.dataset import (
    ChainDataset,
    ConcatDataset,
    Dataset,
    IterableDataset,
    StackDataset,
    Subset,
    TensorDataset,
    random_split,
)
from borch.utils.data.distributed import DistributedSampler
from borch.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)

__all__ = [name for name in dir() if name[0].isupper()]
__all__ += ["default_collate", "default_convert", "get_worker_info", "random_split"]
__getattr__ = module_getattr(__name__)
