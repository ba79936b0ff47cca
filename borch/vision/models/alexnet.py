"""AlexNet, in the single-tower form of Krizhevsky (2014)."""

from __future__ import annotations

from borch import nn
from borch.vision.models._api import declare
from borch.vision.models._parts import Classifier

__all__ = ["AlexNet"]

# Channels in and out, kernel size, stride, padding, and whether a pool follows.
_CONVOLUTIONS = (
    (3, 64, 11, 4, 2, True),
    (64, 192, 5, 1, 2, True),
    (192, 384, 3, 1, 1, False),
    (384, 256, 3, 1, 1, False),
    (256, 256, 3, 1, 1, True),
)


class AlexNet(Classifier):
    """Five convolutions and three linear layers."""

    def __init__(self, num_classes: int = 1000, dropout: float = 0.5) -> None:
        super().__init__()
        self.features = nn.Sequential()
        for inputs, outputs, kernel, stride, padding, pooled in _CONVOLUTIONS:
            self.features.extend(
                [nn.Conv2d(inputs, outputs, kernel, stride, padding), nn.ReLU(True)]
            )
            if pooled:
                self.features.append(nn.MaxPool2d(3, 2))
        self.avgpool = nn.AdaptiveAvgPool2d((6, 6))
        self.classifier = nn.Sequential()
        for inputs in (256 * 6 * 6, 4096):
            self.classifier.extend([nn.Dropout(dropout), nn.Linear(inputs, 4096), nn.ReLU(True)])
        self.classifier.append(nn.Linear(4096, num_classes))


declare(globals(), "alexnet", AlexNet)
