"""Reading and writing files: a module for each format, over a few that they all share.

``locating`` finds each sequence's file, ``loading`` reads it through the first of its ``FORMATS``
that knows it, and ``pairing`` lays it beside the truth. ``diagnostics`` and ``frames`` refuse what
would be scored wrongly. ``format`` says what a new format's module must do.
"""
