"""Doing an experiment's trainings and attempts: each once, here or on a cluster."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeVar

from vpcore.errors import Diverged
from vpcore.evaluation.cells import grouped
from vpcore.hands.opening import Hand, inspect_hand
from vpflows.cluster import run_each, shared_state
from vpflows.collection import record_goals
from vpflows.requests.arms import Arm
from vpflows.requests.evaluate import Contender
from vpflows.requests.experiment import RunRequest
from vpflows.requests.goals import GoalsRequest
from vpflows.scoring import Bench, Evaluation, Practice, score
from vpflows.steps import step
from vpflows.training import Lesson, train_model
from vpstorage.goals import Split
from vpstorage.store import Store
from vpstorage.workspace import Workspace

T = TypeVar("T")


@dataclass
class Pupil:
    """An arm with one seed, and how far it has got."""

    arm: Arm
    seed: int
    episodes: list[str] = field(default_factory=list)
    trainings: list[str] = field(default_factory=list)
    """The runs' ids: on random episodes, and then after each round of practice."""
    practice: list[Evaluation] = field(default_factory=list)
    model: str | None = None
    """Its `name/version`, once it is registered."""


@dataclass(frozen=True)
class Entrant:
    """A pupil at one stage. It names its arm by title, since a plugin's classes cannot travel to a worker."""

    arm: str
    label: str
    seed: int
    training: str | None
    model: str | None


@dataclass(frozen=True)
class Study:
    workspace: Workspace
    request: RunRequest
    hand: Hand
    store: Store
    run_id: str

    def train(self, pupils: Sequence[Pupil], round: int) -> set[str]:
        """Give each pupil its next training. Equal ones are shared.

        Returns the titles of the grids' points whose training diverged, which does not stop the others.
        """

        def lesson(pupil: Pupil, label: str = "") -> Lesson:
            start = pupil.trainings[-1] if pupil.trainings else None
            return Lesson(label, self.store.select(pupil.episodes), pupil.seed, start)

        def call(alike: list[Pupil]) -> dict[str, Any]:
            label = " + ".join(dict.fromkeys(pupil.arm.training_title for pupil in alike))[:150]
            label += f", round {round}" if round else ""
            needed = not all(pupil.arm.choice for pupil in alike)
            return {"arm": alike[0].arm.title, "lesson": lesson(alike[0], label), "needed": needed}

        groups = grouped(pupils, lambda pupil: lesson(pupil).key(pupil.arm.method)).values()
        done = self._each(train_arm, map(call, groups), self.workspace.config.dask, [self.store.path])
        diverged = set()
        for alike, training in zip(groups, done, strict=True):
            for pupil in alike:
                if training:
                    pupil.trainings.append(training)
                else:
                    diverged.add(pupil.arm.title)
        return diverged

    def attempt(
        self, stages: Sequence[tuple[Pupil, int]], split: Split, count: int, round: int = 0
    ) -> list[Evaluation]:
        """Each pupil, as it was after so many rounds, tries `count` goals. With `round`, that is practice."""
        if not stages:
            return []
        goals = GoalsRequest(hand=str(self.hand.address), goals=count, split=split)
        goals = goals.changed({"name": record_goals(goals, self.hand, self.workspace).store.name})
        entrants = [_entrant(pupil, stage) for pupil, stage in stages]
        keys = [
            (each.training, each.seed, pupil.arm.method.acting_key(bool(round)))
            for each, (pupil, _) in zip(entrants, stages, strict=True)
        ]
        distinct = {key: entrants[keys.index(key)] for key in keys}
        # A real hand drifts, so there all go to the hand together and take turns.
        parties = [[each] for each in distinct.values()] if self.hand.simulated else [[*distinct.values()]]
        practice = Practice(round, self.store) if round else None
        calls = ({"goals": goals, "entrants": party, "practice": practice} for party in parties)
        scheduler = self.workspace.config.dask if self.hand.simulated else None
        needs = [self.hand.address, *([self.store.path] if round else [])]
        done = dict(zip(distinct, chain(*self._each(try_arms, calls, scheduler, needs)), strict=True))
        return [done[key] for key in keys]

    def _each(
        self,
        work: Callable[..., tuple[int, T]],
        calls: Iterable[dict[str, Any]],
        scheduler: str | None,
        needs: list[Any],
    ) -> list[T]:
        """The results in the calls' order."""
        shared = {"workspace": self.workspace, "request": self.request, "parent": self.run_id}
        numbered = (shared | call | {"number": number} for number, call in enumerate(calls))
        done = dict(run_each(scheduler, work, numbered, [*needs, *shared_state(self.workspace)]))
        return [done[number] for number in sorted(done)]


@step
def train_arm(
    workspace: Workspace,
    request: RunRequest,
    parent: str,
    number: int,
    arm: str,
    lesson: Lesson,
    needed: bool,
) -> tuple[int, str | None]:
    method, reuse = request.arm(arm).method, request.experiment.reuse
    try:
        return number, train_model(workspace, method, lesson, request, parent, reuse)
    except Diverged:
        if needed:
            raise
        return number, None


@step
def try_arms(
    workspace: Workspace,
    request: RunRequest,
    parent: str,
    number: int,
    goals: GoalsRequest,
    entrants: list[Entrant],
    practice: Practice | None,
) -> tuple[int, list[Evaluation]]:
    """A worker with a workspace of its own records the same goals again, from the same seeds."""
    hand, contenders = inspect_hand(goals.hand), []
    for each in entrants:
        method = request.arm(each.arm).method
        model = workspace.models.kept(each.training) if each.training else method.model(hand.spec)
        source = each.model or each.training or method.name
        contenders.append((Contender(each.label, source, method, model, each.training), each.seed))
    selection = record_goals(goals, hand, workspace)
    bench = Bench(workspace, hand.address, selection, request.experiment.steps, request.device, practice)
    # A real hand's old scores are of the hand as it was. Its old practice is as good as its old episodes.
    reuse = request.experiment.reuse and (hand.simulated or practice is not None)
    return number, score(bench, contenders, parent, reuse=reuse)


def _entrant(pupil: Pupil, stage: int) -> Entrant:
    last = stage == pupil.arm.method.practice.rounds
    label = pupil.arm.title if last else f"{pupil.arm.title} before round {stage + 1}"
    training = pupil.trainings[stage] if pupil.trainings else None
    return Entrant(pupil.arm.title, label, pupil.seed, training, pupil.model if last else None)
