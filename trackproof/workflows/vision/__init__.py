"""From pixels to detections, embeddings and camera warps, and from tracks back to pixels."""
