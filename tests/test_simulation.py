import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from vpcore.data.arrays import foreground
from vpcore.data.synergies import Synergies, explain
from vpcore.errors import InputError
from vpcore.hands.file import read_hand_file
from vpcore.hands.opening import inspect_hand, open_hand
from vpcore.hands.sim.env import SimHand
from vpcore.hands.sim.postures import balance, typical_angles
from vpcore.hands.sim.tendons import Tendons

DESIGN = read_hand_file("sim").simulation


@pytest.fixture(scope="module")
def hand():
    with open_hand("sim") as opened:
        yield opened


def wander(hand, seed, steps):
    synergies = Synergies.of(hand.spec)
    actions = np.random.default_rng(seed).uniform(-1, 1, (steps, synergies.size))
    return [hand.env.unwrapped.move(targets) for targets in synergies.decode(actions)]


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
@pytest.mark.parametrize(("id", "motors"), [("Sim-v0", 15), ("SimFive-v0", 25)])
def test_registered_hands_pass_gymnasiums_checks(id, motors):
    with gymnasium.make(f"vpcore.hands:VisualPosturing/{id}") as env:
        check_env(env.unwrapped)
        assert env.action_space.shape == (motors,)
        assert env.observation_space["diagonal_depth"].shape == (128, 128)


@pytest.mark.parametrize(("name", "counts"), [("sim", [14, 12, 12]), ("sim-five", [14, 12, 12, 12, 12])])
def test_each_finger_has_the_papers_postures_and_three_synergies(name, counts):
    fits = explain(inspect_hand(name).spec).values()
    assert [fit["postures"] for fit in fits] == counts
    for fit in fits:
        assert fit["synergies"] == 3
        assert sum(fit["explained_variance"][:2]) < 0.99 <= sum(fit["explained_variance"][:3])


def test_typical_postures_span_each_joints_range():
    for finger in DESIGN.fingers.values():
        angles = np.degrees(typical_angles(finger))
        np.testing.assert_allclose(np.stack([angles.min(0), angles.max(0)], 1), finger.ranges, atol=1e-9)


def test_a_balanced_finger_stays_when_let_go():
    finger = DESIGN.fingers["index"]
    with SimHand(DESIGN.model_copy(update={"fingers": {"index": finger}, "palm": []})) as env:
        for angles in typical_angles(finger):
            motors = balance(DESIGN, "index", angles)
            env.skeleton.place(angles, np.zeros(4))
            env.tendons.motors = env.tendons.pulleys = motors
            np.testing.assert_allclose(env.move(motors)["joints"], angles, atol=2e-3)


def test_a_routing_that_cannot_extend_is_refused():
    finger = DESIGN.fingers["index"].model_copy(update={"tendons": {"flexor": (0, 3, 3, 4)}})
    with pytest.raises(InputError, match="both ways"):
        SimHand(DESIGN.model_copy(update={"fingers": {"index": finger}}))


def test_tendons_only_pull_and_lose_the_backlash_at_a_reversal():
    tendons, straight = Tendons(DESIGN), np.zeros(12)

    def tension_at(position):
        tendons.turn(np.full(15, position), np.inf, straight)
        return tendons.tensions(straight)[0]

    assert tension_at(-3.0) == 0
    assert tension_at(1.0) == pytest.approx(4 * (1 - 0.175))
    assert tension_at(0.7) == pytest.approx(4 * (1 - 0.175))
    assert tension_at(0.5) == pytest.approx(4 * (0.5 + 0.175))


def test_friction_grows_with_tension():
    tendons, zero = Tendons(DESIGN), np.zeros(12)
    slack = tendons.loads(zero, zero)[1]
    tendons.turn(np.ones(15), np.inf, zero)
    assert (tendons.loads(zero, zero)[1] > 2 * slack).all()


def test_at_the_tension_limit_a_motor_releases_but_does_not_pull(hand):
    hand.env.reset(seed=0)
    against_the_stop = np.tile([30.0, -5, -5, -5, -5], 3)
    pulled = hand.env.unwrapped.move(against_the_stop)
    np.testing.assert_allclose(pulled["tensions"][::5], 20, rtol=0.02)
    np.testing.assert_allclose(pulled["sent"][::5], 20 / 4 + 0.175, rtol=0.02)
    released = hand.env.unwrapped.move(np.full(15, -5.0))
    np.testing.assert_allclose(released["sent"], -5, atol=1e-5)


def test_history_moves_the_fingertips_by_at_least_4_mm(hand):
    synergies, gaps = Synergies.of(hand.spec), []
    for seed in range(20):
        command, tips = synergies.decode(np.random.default_rng(seed).uniform(-1, 1, 9)), []
        for history in (100, 200):
            hand.env.reset()
            wander(hand, seed + history, 2)
            tips.append(hand.env.unwrapped.move(command)["fingertips"])
        gaps.append(np.linalg.norm(tips[0] - tips[1], axis=1).mean())
    assert np.mean(gaps) > 0.004


def test_fingers_meet_and_a_reset_forgets_it(hand):
    def episode(seed):
        assert not hand.env.reset()[1]["touching"]
        return wander(hand, seed, 3)

    forwards, backwards = (
        {seed: episode(seed) for seed in order} for order in (range(20), range(19, -1, -1))
    )
    assert sum(steps[-1]["touching"] for steps in forwards.values()) > 2
    np.testing.assert_equal(forwards, backwards)


def test_cameras_are_noisy_and_the_mask_removes_the_room(hand):
    raw = [hand.env.unwrapped.reset(seed=seed)[0] for seed in range(30)]
    light = np.array([images["front"].mean() for images in raw])
    assert 1.12 < light.max() / light.min() < 1.23
    assert 0.01 < np.mean([images["front_depth"] == 0 for images in raw]) < 0.03
    assert foreground(raw[0]["front"]).all()
    masked = hand.env.reset(seed=0)[0]
    for view in ("front", "diagonal"):
        hand_pixels = hand.env.unwrapped._cameras.draw(view)[1] < 0.56
        assert 0.05 < hand_pixels.mean() < 0.3
        assert np.mean(foreground(masked[view]) != hand_pixels) < 0.003
        np.testing.assert_array_equal(masked[f"{view}_depth"] > 0, foreground(masked[view]))
