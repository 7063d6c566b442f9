"""From a file's bytes, an array or a DataFrame to a ``Table`` of cells, whatever they mean."""
