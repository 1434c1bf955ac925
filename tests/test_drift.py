"""The two decisions of upkeep, on made-up errors."""

import numpy as np
import pytest

from vpcore.evaluation.drift import FEWEST_GOALS, compare, measure_drift


@pytest.mark.parametrize("held_out", [1, 5, 20])
def test_noise_alone_is_rarely_taken_for_drift(held_out):
    rng = np.random.default_rng(0)
    bounds = [measure_drift(*np.split(rng.lognormal(0, 0.3, held_out + 20), [held_out])) for _ in range(500)]
    assert np.mean([drift.at_least > 1 for drift in bounds]) < 0.025


def test_a_doubled_error_is_drift():
    before, now = np.random.default_rng(0).lognormal(0, 0.3, (2, 20))
    drift = measure_drift(before, 2 * now)
    assert 1.15 < drift.at_least < drift.ratio == pytest.approx(2, rel=0.25)


@pytest.mark.parametrize("goals", [FEWEST_GOALS, 40])
def test_a_worse_model_does_not_win_by_luck(goals):
    rng = np.random.default_rng(0)
    pairs = (rng.lognormal(0, 0.8, (2, goals)) * [[1], [1.3]] for _ in range(100))
    assert not any(compare(old, new).new_is_better for old, new in pairs)


def test_a_gain_must_be_clear():
    old = np.linspace(2, 3, 40)
    assert compare(old, old / 2).new_is_better
    assert compare(old[:FEWEST_GOALS], old[:FEWEST_GOALS] / 2).new_is_better
    assert not compare(old, old).new_is_better
    one_lucky_goal = compare(np.append(old, 100), np.append(old + 0.1, 1))
    assert one_lucky_goal.new < one_lucky_goal.old
    assert not one_lucky_goal.new_is_better
