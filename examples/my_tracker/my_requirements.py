"""What the tracker must do in traffic. `check` searches each scenario for its worst case."""

from trackproof import Trial, invariant, scenarios


@invariant(scenes=scenarios.cut_in.but(noise=(0.0, 0.03)))
def cut_in_is_followed(trial: Trial) -> None:
    """The planner brakes on this track."""
    car = trial.objects["car"]
    trial.require(car.time_to_confirm, at_most=0.8)
    trial.require(car.position_error(after=1.0), at_most=50)


@invariant(scenes=scenarios.lead_car_braking, allowed_rate=0.05)
def braking_car_keeps_its_id(trial: Trial) -> None:
    """A new ID resets the estimate of the time to collision."""
    trial.require(trial.objects["car"].switches, at_most=0)


@invariant(scenes=scenarios.pedestrian_behind_van, allowed_rate=0.05)
def emerging_pedestrian_is_confirmed(trial: Trial) -> None:
    """Every tenth of a second is most of a metre of braking distance."""
    trial.require(trial.objects["pedestrian"].time_to_confirm, at_most=0.6)


@invariant(
    scenes=scenarios.crossing.but(angle=(120.0, 180.0), clearance=(1.0, 1.5)), allowed_rate=0.25
)
def passing_walker_keeps_its_id(trial: Trial) -> None:
    """The counter at the door counts IDs."""
    trial.require(trial.objects["first"].switches, at_most=0)


@invariant(scenes=scenarios.long_occlusion.but(noise=(0.0, 0.02), hidden=(0.5, 1.5)))
def walker_is_found_again(trial: Trial) -> None:
    """Someone who steps out from behind a wall must be tracked at once, under any ID."""
    lost = trial.objects["pedestrian"].longest_loss
    trial.require(lost - trial.parameters["hidden"], at_most=0.8)


@invariant(scenes=scenarios.camera_jolt.but(angle=(0.2, 0.5)), allowed_rate=0.05)
def small_jolt_keeps_the_id(trial: Trial) -> None:
    """The mast sways in the wind."""
    trial.require(trial.objects["pedestrian"].switches, at_most=0)
