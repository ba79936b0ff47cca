"""The role of a segmentation mask."""

from borch.vision.tv_tensors._tv_tensor import TVTensor


class Mask(TVTensor):
    """Labels of shape (..., height, width). They move with their image, and keep their values."""
