"""Finding likely mistakes in annotations."""
