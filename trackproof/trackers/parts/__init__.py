"""What trackers are assembled from. Each part is a description and the kernels that obey it."""
