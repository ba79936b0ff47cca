"""The primitives of neural networks. `borch.nn.functional` gives them their public forms."""
