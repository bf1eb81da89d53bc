"""Images on the device, their augmentation, and the training loop."""
