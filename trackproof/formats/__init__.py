"""Reading and writing files: a module for each format, over a few that they all share.

``locating`` finds each sequence's file, ``tables`` makes cells of it, and ``loading`` reads those
through the first of its ``FORMATS`` that knows them. ``pairing`` finds its truth, and ``alignment``
lays the two side by side. ``format`` says what a new format's module must do.
"""
