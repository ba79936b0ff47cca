"""The learning-rate schedulers. `lr_scheduler` publishes them."""
