"""The scenes on which faults are swept where the user names none.

A sweep must show what one fault does, so objects stay in view for long and are seldom hidden. The
scene fitted to a real data set takes its turn among them. Crowds and long sequences are axes.
"""

from trackproof.core.geometry import Geometry
from trackproof.harness.stress.axes import OBJECTS
from trackproof.simulator.camera import Camera
from trackproof.simulator.detector import default_detector
from trackproof.simulator.motion import Weave
from trackproof.simulator.scene import PEDESTRIAN, Flow, Scene, load_scene
from trackproof.simulator.sensor import Sensor

MODERN_DETECTOR = "mot17-yolox"
# What the camera does at a ``camera_motion`` of 1: it is held in the hand, and swings a little.
_UNSTEADY = {"pan": 4.0, "pan_period": 3.0, "shake": 0.25}
_SIZES = {"pedestrian": PEDESTRIAN, "cyclist": (1.8, 0.6, 1.7), "car": (4.3, 1.8, 1.5)}


def default_scenes(geometry: Geometry) -> list[tuple[Scene, bool]]:
    """Each with whether ``MODERN_DETECTOR`` watches it, in place of the default detector."""
    if geometry is not Geometry.BOX:
        scenes = _fitted(geometry), _junction().but(frame_rate=10.0)
        return [(scene.but(sensor=Sensor()), False) for scene in scenes]
    street = _fitted(geometry)
    return [
        (_square("square"), False),
        (_square("hand-held square").but(camera_motion=0.5), True),
        (
            street.but(name="street", camera=street.camera.but(**_UNSTEADY), camera_motion=0.5),
            False,
        ),
        (_junction(), True),
    ]


def _fitted(geometry: Geometry) -> Scene:
    profile = default_detector(geometry)
    scene = profile.scene or load_scene("crossing")
    # However full the data set was, the default suite costs the same.
    factor = OBJECTS / (profile.observed.objects or OBJECTS)
    return scene.but(flows=[flow.but(count=round(flow.count * factor, 3)) for flow in scene.flows])


def _square(name: str) -> Scene:
    """People seen from a roof. Some wander, and the others sway as they walk."""
    wanderers = Flow(
        count=OBJECTS / 2,
        lifetime=16,
        anchor=0.5,
        position=(0, 17),
        position_spread=(3, 6),
        heading_spread=180,
        speed=1.3,
        speed_spread=0.5,
        turning=15,
        stopping=0.05,
    )
    swayers = wanderers.but(route=[Weave(duration=16, amplitude=0.06, period=1.6)])
    camera = Camera(height=9, horizon=-0.2).but(**_UNSTEADY)
    return Scene(name=name, camera=camera, flows=(wanderers, swayers))


def _junction() -> Scene:
    """Cars, cyclists and people, seen from a mast."""

    def flow(name: str, count: float, speed: float, z: float, heading: float) -> Flow:
        lifetime = 36 / speed
        return Flow(
            class_name=name,
            count=count,
            lifetime=lifetime,
            anchor=0.5,
            position=(0, z),
            position_spread=(0, 0.8),
            heading=heading,
            speed=speed,
            speed_spread=0.2,
            size=_SIZES[name],
            route=(Weave(duration=lifetime, amplitude=0.08, period=2.5),),
        )

    flows = (
        flow("pedestrian", 3.5, 1.4, 17, 0),
        flow("pedestrian", 3.5, 1.4, 19.5, 180),
        flow("cyclist", 2, 4, 23, 0),
        flow("car", 2, 7, 27, 0),
        flow("car", 2, 7, 32, 180),
    )
    camera = Camera(height=12, horizon=-0.2).but(**_UNSTEADY)
    return Scene(name="junction", camera=camera, flows=flows)
