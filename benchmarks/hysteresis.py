"""How hard the hands are: how far apart one command leaves the fingertips after two histories.

python -m benchmarks.hysteresis
"""

import numpy as np

from benchmarks.measure import HANDS
from vpcore.data.synergies import Synergies
from vpcore.hands.opening import open_hand

COMMANDS, HISTORY, SEEDS = 100, 3, (0, 1, 2)


def gaps(hand, seed: int) -> list[tuple[float, float]]:
    """For each command, the mean gap in mm on arrival, and after the command was held for two more steps."""
    synergies, rng, simulator = Synergies.of(hand.spec), np.random.default_rng(seed), hand.env.unwrapped
    found = []
    for command in rng.uniform(-1, 1, (COMMANDS, synergies.size)):
        tips = []
        for history in rng.uniform(-1, 1, (2, HISTORY, synergies.size)):
            simulator.reset()
            path = [
                simulator.move(synergies.decode(action))["fingertips"]
                for action in [*history, *[command] * 3]
            ]
            tips.append(np.array([path[HISTORY], path[-1]]))
        found.append(1000 * np.linalg.norm(tips[0] - tips[1], axis=-1).mean(-1))
    return found


def main() -> None:
    print("| Hand | On arrival, mm | After holding, mm |\n|---|---|---|")
    for name, path in HANDS.items():
        with open_hand(path) as hand:
            arrived, held = np.mean([gaps(hand, seed) for seed in SEEDS], axis=(0, 1))
        print(f"| `{name}` | {arrived:.1f} | {held:.1f} |", flush=True)


if __name__ == "__main__":
    main()
