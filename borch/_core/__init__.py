"""Tensors, the graph, and the machinery that ops are declared with. See docs/architecture.md."""
