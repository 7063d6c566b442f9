"""A tracker behind the call and the reading that were recognised for it."""

from typing import Any

from trackproof.core.geometry import Geometry
from trackproof.core.protocol import Detections, Tracks
from trackproof.trackers.adapters.base import Adapter
from trackproof.trackers.drawing import USUAL_SIZE, Drawing
from trackproof.trackers.recognition.calls import Call, FrameContext, Meaning
from trackproof.trackers.recognition.readings import Reading

_INPUTS = {
    "image": {Meaning.IMAGE},
    "image_size": {Meaning.IMAGE, Meaning.SHAPE, Meaning.SIZE, Meaning.WIDTH, Meaning.HEIGHT},
    "warp": {Meaning.WARP, Meaning.FLAT_WARP, Meaning.SQUARE_WARP},
    "pose": {Meaning.POSE},
}


class Caller(Adapter):
    """Hands a tracker each frame as ``call`` says.

    Attributes:
        inputs: Which of ``image``, ``image_size``, ``warp`` and ``pose`` it takes.
        image_size: What to say of frames that have no image.
    """

    image_size = USUAL_SIZE

    def __init__(self, inner: Any, call: Call) -> None:
        super().__init__(inner)
        self.geometry = Geometry(getattr(inner, "geometry", Geometry.BOX))
        self.inputs = frozenset(
            name for name, meanings in _INPUTS.items() if meanings & call.meanings
        )
        self._call, self._count = call, 0
        self._time: float | None = None
        if hasattr(inner, "reset"):
            self.reset = self._reset

    def _reset(self) -> None:
        self._count, self._time = 0, None
        self.inner.reset()

    def output_for(self, frame: Detections) -> Any:
        """What the tracker returns, as it is."""
        size = getattr(frame.image, "shape", None)
        size = self.image_size if size is None else (size[1], size[0])
        if frame.image is None and "image" in self.inputs:
            # Whoever steps a tracker by hand has given it no image.
            frame.image = Drawing(size).of(frame)
        wait = frame.time and frame.time - (frame.time if self._time is None else self._time)
        self._count, self._time = self._count + 1, frame.time
        positional, keywords = self._call.values(frame, FrameContext(self._count, wait, size))
        if self.on_input is not None:
            for value in (*positional, *keywords.values()):
                if value is not frame.image:
                    self.on_input(value)
        return getattr(self.inner, self._call.method)(*positional, **keywords)


class RecognisedAdapter(Caller):
    """``reads_pixels`` is False for a tracker that was not seen to look at its image."""

    def __init__(self, inner: Any, call: Call, reading: Reading, reads_pixels: bool = True) -> None:
        super().__init__(inner, call)
        self.reads_pixels = reads_pixels
        self._reading = reading
        self._numbers: dict[object, int] = {}

    def _step(self, detections: Detections) -> Tracks:
        return self._reading.tracks(self.output_for(detections), detections.boxes, self._numbers)
