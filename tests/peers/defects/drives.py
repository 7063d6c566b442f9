"""``no_crash`` on parts of its default scenes. It reports one crash, and a library may have two."""

from dataclasses import replace

from trackproof.harness.invariants.crashes import no_crash
from trackproof.harness.strategies import scenes

no_crash_on_drives = replace(
    no_crash, name="no_crash_on_drives", scenes={scenes.drives: no_crash.scenes[scenes.drives]}
)
