import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vpcore.data.spec import HandSpec
from vpcore.data.synergies import Synergies


def spec(postures, **rest):
    fingers = {name: [f"m{i}" for i in range(len(rows[0]))] for name, rows in postures.items()}
    motors = sum(map(len, fingers.values()))
    postures = {name: np.asarray(rows).tolist() for name, rows in postures.items()}
    bounds = {"low": [-99] * motors, "high": [99] * motors}
    return HandSpec(name="h", fingers=fingers, views={}, postures=postures, **bounds, **rest)


@given(st.integers(0, 999), st.lists(st.integers(1, 6), min_size=1, max_size=4))
def test_postures_span_the_actions_and_encoding_inverts_decoding(seed, motors):
    rng = np.random.default_rng(seed)
    postures = {f"f{i}": rng.normal(5, 3, (12, count)) for i, count in enumerate(motors)}
    synergies = Synergies.of(spec(postures))
    spanned = synergies.encode(np.concatenate(list(postures.values()), 1))
    np.testing.assert_allclose(
        [spanned.min(0), spanned.max(0)], np.outer([-1, 1], np.ones(synergies.size)), atol=1e-4
    )
    actions = rng.uniform(-1, 1, (5, synergies.size))
    np.testing.assert_allclose(synergies.encode(synergies.decode(actions)), actions, atol=1e-4)
    assert synergies.lost(synergies.decode(actions)) < 1e-8


@pytest.mark.parametrize(
    ("choice", "count"), [({}, 2), ({"variance": 0.5}, 1), ({"variance": 1}, 3), ({"per_finger": 9}, 3)]
)
def test_the_fewest_synergies_that_explain_the_variance_are_kept(choice, count):
    axes = np.diag([10, 3, 0.5])
    assert Synergies.of(spec({"f": np.concatenate([axes, -axes])}, synergies=choice)).size == count


def test_a_finger_that_never_moves_is_held_at_its_posture():
    synergies = Synergies.of(spec({"wrist": [[0.1]] * 3, "f": [[0.0], [2.0]]}))
    np.testing.assert_allclose(synergies.decode(np.array([[-1.0], [1.0]])), [[0.1, 0], [0.1, 2]], atol=1e-6)


def test_without_postures_actions_are_the_papers_equation_8():
    hand = HandSpec(name="h", fingers={"f": ["a", "b"]}, low=[0, -300], high=[2, 100], views={})
    np.testing.assert_allclose(Synergies.of(hand).decode(np.array([-1, 0.5])), [0, 0])


def test_a_motor_in_a_smaller_unit_keeps_its_synergy():
    corners = [[ticks, metres] for ticks in (1000, 3000) for metres in (0, 0.02)] + [[1000, 0.01]]
    hand = spec({"f": corners}).changed({"low": [1000, 0], "high": [3000, 0.02]})
    synergies = Synergies.of(hand)
    np.testing.assert_allclose(
        synergies.decode(synergies.encode(np.array(corners))), corners, atol=1e-3, rtol=1e-5
    )
