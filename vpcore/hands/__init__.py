"""Hands behind Gymnasium's interface. Importing this registers the bundled simulations."""

import gymnasium

for _id, _hand in {"VisualPosturing/Sim-v0": "sim", "VisualPosturing/SimFive-v0": "sim-five"}.items():
    gymnasium.register(_id, "vpcore.hands.opening:bundled_simulation", kwargs={"name": _hand})
