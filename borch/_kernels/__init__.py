"""Heavy loops: arrays in, arrays out, and no knowledge of tensors."""
