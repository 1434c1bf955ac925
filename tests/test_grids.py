"""From an experiment file to its arms."""

import pytest

from conftest import ROOT
from vpcore.errors import InputError
from vpcore.methods import METHODS
from vpflows.requests.experiment import RunRequest


@pytest.fixture
def arms(tmp_path):
    def read(text, **changes):
        (file := tmp_path / "e.yaml").write_text(text)
        return RunRequest.build(file, {}, {"set": changes}).arms()

    return read


def test_lists_make_a_grid_and_numbers_of_episodes_make_labels(arms):
    found = arms(
        "episodes: [10, 20]\nmethods: [{method: rssm, set: {updates: [1, 2], plan.samples: [3, 4]}}, oracle]"
    )
    assert [arm.label for arm in found] == ["rssm-10"] * 4 + ["rssm-20"] * 4 + ["oracle"]
    assert [(arm.method.settings.train.updates, arm.method.settings.plan.samples) for arm in found[:4]] == [
        (1, 3),
        (1, 4),
        (2, 3),
        (2, 4),
    ]
    assert found[5].title == "rssm-20 (train.updates=1, plan.samples=4)"


def test_a_setting_that_is_a_list_needs_a_list_of_lists(arms):
    def gaps(value):
        return [arm.method.settings.model.gaps for arm in arms("methods: [rssm]", **{"model.gaps": value})]

    assert gaps([0.1, 0.2]) == [(0.1, 0.2)]
    assert gaps([]) == [()]
    assert gaps([[0.1], [0.2, 0.3]]) == [(0.1,), (0.2, 0.3)]


def test_the_command_line_wins_over_an_entry_and_that_over_the_experiment(arms):
    text = """
        updates: 5
        rounds: 2
        set: {plan: {reach: 1}, plan.gain: 2}
        methods: [rssm, regression-random, {method: servo, set: {train.updates: 6, rounds: 0, plan.gain: 1}}]
    """
    methods = [arm.method for arm in arms(text, **{"plan.gain": 0.2})]
    assert [(each.settings.train.updates, each.practice.rounds) for each in methods] == [
        (5, 2),
        (5, 0),
        (6, 0),
    ]
    assert (methods[2].settings.plan.gain, {each.settings.plan.reach for each in methods}) == (0.2, {1})
    assert {arm.method.settings.train.updates for arm in arms(text, updates=7)} == {7}
    assert {arm.episodes for arm in arms("methods: [{method: rssm, set: {episodes: 9}}]", episodes=8)} == {8}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("episodes: 1", "e.yaml: episodes: .* greater than or equal to 2"),
        ("updates: many", "e.yaml: updates: .*integer"),
        ("updates: []", "at least one value"),
        ("rounds: [1, 1]", "none twice"),
        ("methods: [rssm, rssm]", "'rssm' is listed twice"),
        ("episodes: [8, 9]\nmethods: [rssm, {method: oracle, label: rssm-9}]", "'rssm-9' is listed twice"),
        ("methods: [{method: regression-random, set: {rounds: 1}}]", "random episodes alone"),
        ("set: {plan.sample: 3}", "Did you mean 'plan.samples'"),
        ("set: {plan: {sample: 3}}", "Did you mean 'plan.samples'"),
        ("set: {plan: {samples: 3}, plan.samples: 4}", "'plan.samples' is given twice"),
        ("synergies: false", "belongs under 'set'"),
        ("methods: [{method: rssm, rounds: 2}]", "belongs under 'set'"),
        ("methods: [mine]", "Unknown method 'mine'.*--plugin"),
        ("set: {plan.cost: mine}", "Unknown cost 'mine'.*--plugin"),
        (f"set: {{plan.samples: {list(range(2, 42))}, plan.iterations: {list(range(40))}}}", "1600 points"),
    ],
)
def test_a_mistake_is_named(arms, text, message):
    with pytest.raises(InputError, match=message):
        arms(text)


@pytest.mark.parametrize("name", ["paper.yaml", "paper-small.yaml"])
def test_the_shipped_experiments_run_every_method(name):
    request = RunRequest.build(ROOT / "examples" / name, {}, {})
    ours = {
        name
        for name, method in METHODS.items()
        if (method.learner or method.controller).__module__.startswith("vpcore.")
    }
    assert {arm.method.name for arm in request.arms()} == ours - {"oracle"}
    assert request.experiment.joint_goals  # which oracle tries
