"""The ops of `torch.linalg`, which the older top-level functions share."""
