"""Names, units and scenes for the environments that tuil knows, by the name of their class."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tuil_core.base.schema import Angle, Feature, Schema

SUGGESTED = (
    *("CartPole-v1", "MountainCar-v0", "Acrobot-v1", "FrozenLake-v1", "CliffWalking-v1", "Taxi-v4", "Blackjack-v1"),
    *("Pendulum-v1", "MountainCarContinuous-v0", "LunarLander-v3"),
)
_STOPS = ("red", "green", "yellow", "blue")
_YES_NO = ("no", "yes")


def _named(plain: Schema, scene: str, features: str, actions: str, *angles: Angle) -> Schema:
    """`features` lists `name` or `name:unit`."""
    pairs = zip(plain.features, (word.partition(":") for word in features.split()), strict=True)
    named = tuple(replace(feature, name=name, unit=unit) for feature, (name, _, unit) in pairs)
    return Schema(named, replace(plain.actions, names=tuple(actions.split())), angles, scene)


def _unpacked(plain: Schema, scene: str, grid: Any, actions: str, **digits: int | tuple[str, ...]) -> Schema:
    """A discrete state as its digits, most significant first. Each has a size, or a word for each value."""
    features: list[Feature] = []
    stride = 1
    for name, values in reversed(digits.items()):
        size, labels = (values, ()) if isinstance(values, int) else (len(values), values)
        features.insert(0, Feature(name, "", 0, size - 1, True, labels, stride=stride, size=size))
        stride *= size
    rows = tuple(row if isinstance(row, str) else b"".join(row).decode() for row in grid)
    return Schema(tuple(features), replace(plain.actions, names=tuple(actions.split())), scene=scene, grid=rows)


def _with_flags(schema: Schema, *names: str) -> Schema:
    flags = (replace(f, integer=True, labels=_YES_NO) if f.name in names else f for f in schema.features)
    return replace(schema, features=tuple(flags))


def _cart_pole(env: Any, plain: Schema) -> Schema:
    features = "cart_position:m cart_velocity:m/s pole_angle:rad pole_angular_velocity:rad/s"
    return _named(plain, "cart_pole", features, "push_left push_right")


def _mountain_car(env: Any, plain: Schema) -> Schema:
    actions = "force" if plain.actions.continuous else "push_left coast push_right"
    return _named(plain, "mountain_car", "position:m velocity:m/step", actions)


def _acrobot(env: Any, plain: Schema) -> Schema:
    features = "cos_shoulder sin_shoulder cos_elbow sin_elbow shoulder_velocity:rad/s elbow_velocity:rad/s"
    angles = Angle("shoulder_angle", 0, 1), Angle("elbow_angle", 2, 3)
    return _named(plain, "acrobot", features, "torque_negative no_torque torque_positive", *angles)


def _pendulum(env: Any, plain: Schema) -> Schema:
    return _named(plain, "pendulum", "cos_angle sin_angle angular_velocity:rad/s", "torque", Angle("angle", 0, 1))


def _lunar_lander(env: Any, plain: Schema) -> Schema:
    features = "x y x_velocity y_velocity angle:rad angular_velocity left_leg_down right_leg_down"
    actions = "main_engine side_engines" if plain.actions.continuous else "idle fire_left fire_main fire_right"
    return _with_flags(_named(plain, "lunar_lander", features, actions), "left_leg_down", "right_leg_down")


def _frozen_lake(env: Any, plain: Schema) -> Schema:
    return _unpacked(plain, "frozen_lake", env.desc, "left down right up", row=int(env.nrow), column=int(env.ncol))


def _cliff_walking(env: Any, plain: Schema) -> Schema:
    grid = ["F" * 12] * 3 + ["S" + "H" * 10 + "G"]
    return _unpacked(plain, "cliff_walking", grid, "up right down left", row=4, column=12)


def _taxi(env: Any, plain: Schema) -> Schema:
    actions = "south north east west pick_up drop_off"
    return _unpacked(
        plain, "taxi", env.desc, actions, row=5, column=5, passenger=(*_STOPS, "aboard"), destination=_STOPS
    )


def _blackjack(env: Any, plain: Schema) -> Schema:
    return _with_flags(_named(plain, "blackjack", "player_sum dealer_card usable_ace", "stick hit"), "usable_ace")


NAMERS: dict[str, Callable[[Any, Schema], Schema]] = {
    "CartPoleEnv": _cart_pole,
    "MountainCarEnv": _mountain_car,
    "Continuous_MountainCarEnv": _mountain_car,
    "AcrobotEnv": _acrobot,
    "PendulumEnv": _pendulum,
    "LunarLander": _lunar_lander,
    "FrozenLakeEnv": _frozen_lake,
    "CliffWalkingEnv": _cliff_walking,
    "TaxiEnv": _taxi,
    "BlackjackEnv": _blackjack,
}
