"""What methods are built from: images on the device, a backbone, training and densities."""
