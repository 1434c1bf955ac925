"""The flow that keeps a hand's model fit."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from prefect import flow

from vpcore.control.slack import measure_slack, notches
from vpcore.data.arrays import frame
from vpcore.data.synergies import TakeUp
from vpcore.errors import VpError
from vpcore.evaluation.drift import Drift, Duel, compare, measure_drift, prediction_errors
from vpcore.evaluation.pictures import contact_sheet
from vpcore.evaluation.rig import looks_of
from vpcore.evaluation.scores import UNITS
from vpcore.hands.opening import Hand, open_hand
from vpcore.settings import fingerprint
from vpflows.collection import random_job, record_episodes, record_goals
from vpflows.inspection import BrokenRig, inspect_rig, set_aside
from vpflows.links import tracked
from vpflows.requests.collect import CollectRequest
from vpflows.requests.evaluate import Contender
from vpflows.requests.goals import GoalsRequest
from vpflows.requests.upkeep import Incumbent, UpkeepRequest
from vpflows.scoring import Bench, score
from vpflows.steps import step
from vpflows.training import Lesson, train_model
from vpflows.unattended.shift import Outcome, Result, Shift, conduct
from vpstorage.care import jobs_so_far
from vpstorage.goals import outdate_goals
from vpstorage.registry import CHAMPION, spelled
from vpstorage.run import NOTE, Run
from vpstorage.store import Selection, Store

MOST_EPISODES = 1000
INCUMBENT, TAKE_UP, OUTDATED = "vp.incumbent", "vp.take_up", "vp.goals_outdated"
"""Tags that keep a retry to what its first attempt did."""
FAULTS = "vp.faults"
"""Gets a letter at each fault, so that a retry compares anew instead of trusting a broken rig's results."""


@flow(name="upkeep")
def upkeep(request: UpkeepRequest, workspace: str | None = None) -> Outcome:
    """Check the rig, measure drift, and replace the champion only by a model that is clearly better."""
    return conduct(_upkeep, request, workspace)


def _upkeep(request: UpkeepRequest, shift: Shift) -> Result:
    workspace = shift.workspace
    hand, store, incumbent = request.open(workspace)
    key = fingerprint("upkeep", shift.id)
    with tracked(workspace, f"upkeep {incumbent.name}", "upkeep", hand.spec.name, key) as run:
        if pinned := run.tags().get(INCUMBENT):
            incumbent = request.incumbent(workspace, pinned)
        source = incumbent.contender.source
        run.tag(INCUMBENT, source)
        run.log_params(request.model_dump(exclude={"plugins"}) | {"model": source, "store": store.path})
        if CHAMPION not in workspace.models.aliases(incumbent.name):
            workspace.models.point(CHAMPION, source, "It was the model in use at the first upkeep.")
        try:
            result = _Round(request, shift, hand, store, incumbent, run).carry_out()
        except BrokenRig as fault:
            run.tag(FAULTS, run.tags().get(FAULTS, "") + "x")
            if fault.pictures:
                with tempfile.TemporaryDirectory() as scratch:
                    contact_sheet(fault.pictures).save(Path(scratch, "rig-check.png"))
                    run.log_folder(Path(scratch))
            raise
        run.tag_all({"vp.verdict": result["verdict"], NOTE: f"{result['reason']}\n\n{run.tags()[NOTE]}"})
        run.log_json("upkeep.json", result)
    shift.entry.message = result["reason"]
    return result


@dataclass(frozen=True)
class _Round:
    request: UpkeepRequest
    shift: Shift
    hand: Hand
    store: Store
    incumbent: Incumbent
    run: Run

    def carry_out(self) -> Result:
        """The rig is checked around every use, so that nothing is learned or decided from a broken one."""
        self._set_expectations()
        inspect_rig(self.hand, self.store)
        take_up = self._slack()
        drift = self._drift(
            self._collect(self.shift.job, self.request.episodes, self.incumbent.origin.take_up)
        )
        drifted, old = drift.at_least > self.request.tolerance, self.incumbent.contender.source
        result: Result = {"run_id": self.run.id, "drift": drift.ratio, "drifted": drifted, "champion": old}
        reason = f"The prediction error of {old} is {drift.ratio:.2f} times what it was"
        tolerated = f", which is not clearly above the tolerance of {self.request.tolerance:g}."
        reason += ", so the hand has drifted." if drifted else tolerated
        if not (drifted or self.request.force):
            return result | {"verdict": "unchanged", "retrained": False, "promoted": False, "reason": reason}

        if drifted and OUTDATED not in self.run.tags():
            outdate_goals(self.shift.workspace, self.hand)
            self.run.tag(OUTDATED, "true")
        challenger = self._train_challenger(take_up)
        if take_up:
            amounts = ", ".join(f"{finger} {amount:.2g}" for finger, amount in take_up.items())
            reason += f" The challenger takes up slack ({amounts})."
        duel, measure = self._duel(challenger)
        reason += (
            f" On {self.request.goals} fresh goals {old} missed by {duel.old:.2f} {UNITS[measure]}, and "
            f"{challenger.source} by {duel.new:.2f} (difference {duel.low:+.2f} to {duel.high:+.2f})."
        )
        champion, reason = self._decide(challenger, duel, reason)
        promoted = champion != old
        if promoted and drifted:
            job = self.shift.job
            reason += set_aside(
                self.store, self.hand, lambda id: not id.startswith(job), "recorded before the hand drifted"
            )
        return result | {
            "verdict": "promoted" if promoted else "kept",
            "retrained": True,
            "promoted": promoted,
            "champion": champion,
            "challenger": challenger.source,
            "take_up": take_up,
            "measure": measure,
            "old_error": duel.old,
            "new_error": duel.new,
            "reason": reason,
        }

    def _set_expectations(self) -> None:
        """Until a rig has passed a check, it is held to how it was when the champion was trained."""
        state = self.store.care.rig(self.hand.unit)
        if state.sound_at is None:
            rest = frame(self.incumbent.held_out[0].images, 0)
            trusted = jobs_so_far(id for id in self.store.ids() if id <= self.incumbent.seen[-1])
            state = state.model_copy(update={"looks": looks_of(rest, self.hand.spec), "recorded": trusted})
        if self.request.accept_rig:
            state = state.model_copy(update={"looks": {}})
        self.store.care.note_rig(self.hand.unit, state)

    def _slack(self) -> TakeUp:
        """What a challenger is to take up. A champion that would now pull too hard is not driven."""
        theirs = self.incumbent.origin.take_up
        if not (self.request.take_up or theirs):
            return {}
        with open_hand(self.hand.path) as hand:
            slack = measure_slack(hand, self.incumbent.held_out[0])
        notch = notches(hand.spec)
        if tight := [
            finger for finger in theirs if theirs[finger] - slack.get(finger, 0) > 2 * notch[finger]
        ]:
            raise VpError(
                f"{self.incumbent.contender.source} takes up slack that is no longer there "
                f"({', '.join(tight)}), and would pull too hard. If the tendons were tightened or replaced, "
                f"go back with 'vp model alias {self.incumbent.name} --back'."
            )
        pinned = self.run.tags().get(TAKE_UP) or json.dumps(slack if self.request.take_up else {})
        self.run.tag(TAKE_UP, pinned)
        return TakeUp(json.loads(pinned))

    def _collect(self, id: str, count: int, take_up: TakeUp) -> Selection:
        """Episodes as long as those that the champion was tried on."""
        held_out = self.incumbent.held_out
        steps = max(held_out.store.record(id).steps for id in held_out.ids)
        request = CollectRequest(
            episodes=count,
            steps=steps,
            synergies=not self.incumbent.origin.motor_space,
            seed=self.request.seed,
        )
        job = random_job(
            request, self.hand, self.store, id, self.shift, experiment=self.run.id, take_up=take_up
        )
        ids = record_episodes(request, self.hand, job, self.shift)
        inspect_rig(self.hand, self.store)
        return self.store.select(ids)

    def _drift(self, episodes: Selection) -> Drift:
        model = self.incumbent.contender.model
        parts = (*self.incumbent.contender.method.restore(model), model.synergies)
        before, now = (prediction_errors(*parts, each) for each in (self.incumbent.held_out, episodes))
        drift = measure_drift(before, now)
        errors = {"prediction_error": float(now.mean()), "usual_prediction_error": float(before.mean())}
        self.run.log_metrics({0: {"drift": drift.ratio, "drift_at_least": drift.at_least} | errors})
        return drift

    def _train_challenger(self, take_up: TakeUp) -> Contender:
        """It has a name of its own, so that the plain name's newest version is never a loser."""
        request, workspace, name = self.request, self.shift.workspace, f"{self.incumbent.name}-challenger"
        count = request.retrain_episodes or min(len(self.incumbent.seen), MOST_EPISODES)
        episodes = self._collect(f"{self.shift.job}c", count, take_up)
        method = self.incumbent.retraining
        lesson = Lesson(name.removeprefix(f"{self.hand.spec.name}-"), episodes, request.seed)
        training = step(train_model)(workspace, method, lesson, request, self.run.id)
        source, model = workspace.models.load(workspace.models.register(name, method, training))
        return Contender("challenger", source, method, model)

    def _duel(self, challenger: Contender) -> tuple[Duel, str]:
        request, workspace = self.request, self.shift.workspace
        job = self.shift.job + self.run.tags().get(FAULTS, "")
        wanted = GoalsRequest(
            name=f"{self.hand.spec.name}-upkeep-{job}", goals=request.goals, split="validation"
        )
        goals = record_goals(wanted, self.hand, workspace, draw=f"/{job}")
        bench = Bench(workspace, self.hand.address, goals, request.steps, request.device)
        entrants = [(self.incumbent.contender, request.seed), (challenger, request.seed)]
        old, new = (each.scores for each in step(score)(bench, entrants, self.run.id))
        inspect_rig(self.hand, self.store)
        measure = new.headline
        duel = compare(old.curves[measure][0, :, -1], new.curves[measure][0, :, -1])
        errors: dict[str, float | None] = {f"champion/{measure}": duel.old, f"challenger/{measure}": duel.new}
        self.run.log_metrics({0: errors | {"difference_low": duel.low, "difference_high": duel.high}})
        return duel, measure

    def _decide(self, challenger: Contender, duel: Duel, reason: str) -> tuple[str, str]:
        """The champion from now on, and why."""
        models, old = self.shift.workspace.models, self.incumbent.contender.source
        if not duel.new_is_better:
            return old, f"{reason} That is no clear gain, so the champion stays."
        holder = models.aliases(self.incumbent.name).get(CHAMPION)
        if holder and spelled(holder) != old and holder.run_id != models.find(challenger.source).run_id:
            return old, f"{reason} But {spelled(holder)} was made the champion meanwhile, and stays."
        new = models.copy(challenger.source, self.incumbent.name)
        reason += f" It is now the champion, as {new}."
        return models.point(CHAMPION, new, reason), reason
