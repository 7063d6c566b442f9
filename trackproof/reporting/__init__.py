"""Documents and their renderers, charts, and the picture and player of a scene."""
