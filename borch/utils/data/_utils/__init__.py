"""The parts of a DataLoader, under the paths from which courses import them."""
