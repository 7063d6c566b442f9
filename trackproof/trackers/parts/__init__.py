"""What trackers are assembled from. Each part is a description and the kernels that obey it.

- ``motion``: ``Motion`` and ``Axis``, for ``measure``, ``start``, ``predict``, ``correct``,
  ``follow_camera``, ``follow_platform`` and ``locate``.
- ``stage``: ``Stage``, ``Affinity``, ``Matcher`` and ``Among``, for ``fill_affinities`` and
  ``refine_overlaps`` in ``affinity``. A design has up to six stages.
- ``life_cycle``: ``LifeCycle``, for ``age``, ``begin`` and ``review``.

The kernels can be called on a table of ``table.TRACK`` records, with descriptions packed by
``table.pack``. They check no bounds. ``trackproof.core.overlap`` and ``trackproof.core.assignment``
hold the overlaps and solvers.
"""
