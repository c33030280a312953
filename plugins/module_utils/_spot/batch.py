"""Replaces nodes, a batch at a time: add capacity, wait until it is Ready, cordon, evict, terminate."""

from __future__ import annotations

import math
from dataclasses import replace

from .._core.times import stamp
from . import capacity, choice, drain, guards, housing, mix, surge
from .market import Decision
from .model import SPOT, Instance, Situation, ids_of, units
from .reasons import Code, Reason
from .roster import Roster
from .steps import Cordon, Draft, Pin, Progress

OUT_OF_TIME = Progress("The run's time is up. The next run goes on.", for_next_run=True)
_NOT_READY = "Waiting for the new capacity to be Ready."
_OVERFULL = Reason(
    Code.NODE_HELD,
    "The group has more than its desired capacity, and no node may be drained. Our protection keeps AWS from "
    "removing one undrained: drain and terminate those that are too many.",
)


class Batch:
    """Plans one group's next steps into `draft`. A batch is open while the state has a `base`."""

    def __init__(self, situation: Situation, decision: Decision, draft: Draft) -> None:
        self._situation, self._decision, self._draft = situation, decision, draft
        self._group = situation.group
        self._roster = Roster(situation, draft.state)
        self._wanted = [] if decision.undecided else choice.misplaced(situation, decision, self._roster)
        self._sheds = choice.sheds(situation, decision)
        self._on_trial = draft.state.trial and decision.percent != 100
        self._limit = min(self._owners_limit(), capacity.TRIAL_NODES) if self._on_trial else self._owners_limit()

    @property
    def to_replace(self) -> list[Instance]:
        beyond = choice.surplus(self._situation, self._decision, self._roster)
        return [*self._roster.doomed, *self._roster.draining, *choice.within_surplus(self._wanted, beyond)]

    @property
    def has_work(self) -> bool:
        state = self._draft.state
        loose_ends = state.base is not None or state.owner_max is not None
        return bool(loose_ends or self._roster.doomed or self._wanted or self._sheds or self._evens())

    def advance(self) -> Progress:
        if self._draft.state.base is None:
            if not self._roster.doomed:
                return self._begin()
            self._open()
        self._secure()
        if self._roster.doomed and not self._situation.run.aborting and self._answer_notices():
            return Progress("Replacing the nodes that AWS is taking back.")
        return self._carry_on()

    def give_back_unfilled(self) -> bool:
        """Withdraws what we asked for and did not get, apart from the replacements for interrupted nodes."""
        amount = min(self._draft.state.extra - units(self._roster.doomed), self._roster.unfilled)
        if amount > 0:
            surge.resize(self._draft, self._group, -amount)
        return amount > 0

    def _begin(self) -> Progress:
        situation, roster, state = self._situation, self._roster, self._draft.state
        if not self._wanted and not self._sheds and not self._evens():
            return self._finish()
        if situation.run.closing:
            return OUT_OF_TIME
        if roster.arriving or roster.unfilled:
            return Progress("Waiting for the capacity that the group is launching.")
        if situation.now < (next_batch := (state.since or 0) + situation.policy.pause):
            return Progress(f"Pausing until {stamp(next_batch)} before the next batch.")

        picked = self._choose_misplaced(most=self._limit, most_units=math.inf)
        spare = self._choose_spares() if self._sheds else choice.Choice()
        if spare.chosen:
            self._open()
            self._secure()
            return self._cordon(spare.chosen)
        if picked.chosen:
            more = units(picked.chosen)
        elif picked.waiting:
            return Progress(picked.waiting)
        elif self._evens():
            self._draft.note(evening=state.evening - 1)
            # A single new node may be of a market that the fullest zone has none of to give up.
            held = mix.zone_units(self._group).values()
            first_try = state.evening == guards.evening_rounds(self._group)
            more = min(instance.weight for instance in self._group.instances) if first_try else max(held) - min(held)
        else:
            return self._finish(picked.obstacle or spare.obstacle)
        self._open()
        self._secure()
        surge.resize(self._draft, self._group, more)
        return Progress(_NOT_READY)

    def _answer_notices(self) -> bool:
        """Whatever the limit, each interrupted node is replaced at once. True if that took a resize."""
        roster = self._roster
        missing = units(roster.doomed) - self._draft.state.extra
        if missing > 0:
            surge.resize(self._draft, self._group, missing)
        for instance in roster.doomed:
            drain.evacuate(self._draft, self._situation, instance, replaced=roster.room >= 0)
        return missing > 0

    def _carry_on(self) -> Progress:
        roster, run = self._roster, self._situation.run
        if roster.draining:
            progress = self._drain()
            if self._draft.changes_capacity or roster.room <= 0 or run.closing:
                return progress
            # Other new nodes of the batch have become Ready since.
            more = self._choose_misplaced(most=self._limit - len(roster.draining), most_units=roster.room)
            if not self._objection(more.chosen):
                self._cordon(more.chosen)
            return progress
        if self._draft.changes_capacity or roster.doomed:
            return Progress("Replacing the nodes that AWS is taking back.")
        if not self._draft.state.extra:
            return self._close()
        if run.aborting:
            return OUT_OF_TIME

        picked = self._choose_misplaced(most=self._limit, most_units=math.inf)
        if not picked.chosen and not picked.waiting:
            return self._undo(picked.obstacle)
        self._pin_newcomers()
        if run.closing:
            return OUT_OF_TIME
        ready = self._choose_misplaced(most=self._limit, most_units=roster.room).chosen
        if ready:
            objection = self._objection(ready)
            return self._await_capacity(objection) if objection else self._cordon(ready)
        if not picked.chosen:
            return Progress(picked.waiting)
        if not roster.arriving and not roster.unfilled and not roster.idle:
            return self._undo(None)  # all is here, and too little for the weights of those that are left
        return self._await_capacity()

    def _drain(self) -> Progress:
        draft, roster, situation = self._draft, self._roster, self._situation
        # A price that has become unknown stops the next batch, but is no reason to turn this one round.
        undoing = self._decision.undecided and self._decision.undecided.code != Code.PRICE_UNKNOWN
        meant = ids_of(self._choose_spares().chosen if undoing else roster.draining)
        room, progress = roster.room, Progress("Terminating what has been drained.")
        for instance in roster.draining:
            node = instance.node
            assert node
            unjoined = draft.state.stalled and not node.ready and roster.is_new(instance)
            if situation.run.aborting or not (unjoined or (room >= 0 and instance.id in meant)):
                draft.do(Cordon(node, on=False))
                room += instance.weight * node.ready
            elif waiting := drain.carry_on(draft, situation, instance, node):
                progress = waiting
            elif not self._terminate(instance):
                break
        return progress

    def _terminate(self, instance: Instance) -> bool:
        """False if it first has to give back a remainder that is less than the instance's weight."""
        draft = self._draft
        if 0 < draft.state.extra < instance.weight:
            if not draft.changes_capacity:
                surge.resize(draft, self._group, -draft.state.extra)
            return False
        surge.terminate(draft, instance)
        return True

    def _undo(self, obstacle: Reason | None) -> Progress:
        """We have added capacity, and no node can make way for it."""
        roster, draft = self._roster, self._draft
        if self.give_back_unfilled():
            return Progress("Giving back the capacity that we asked for.")
        if self._situation.run.closing:
            return OUT_OF_TIME
        if roster.arriving and not draft.state.stalled:
            return self._await_capacity()  # until it has joined, we cannot know that no pod is on its way there
        for instance in sorted(roster.arriving, key=lambda instance: -instance.launched):
            if instance.node is None:
                self._terminate(instance)
                return Progress("Removing the instance that did not join.")
            if not instance.node.unschedulable and instance.id not in self._situation.run.given_up:
                return self._cordon([instance])

        held, newest = mix.zone_units(self._group), max(self._group.instances, key=lambda each: each.launched)
        if mix.zones_uneven(self._group) and held[newest.zone] == max(held.values()):
            draft.note(evening=0)  # AWS cannot launch in the emptier zones
        spare = self._choose_spares()
        if objection := self._objection([each for each in spare.chosen if not roster.is_new(each)]):
            return self._await_capacity(objection)
        if spare.chosen:
            return self._cordon(spare.chosen)
        if spare.waiting:
            return Progress(spare.waiting)
        if roster.room > 0 and not spare.obstacle:
            # Each instance weighs more than there is to spare, so AWS has nothing to remove either.
            surge.resize(draft, self._group, -min(draft.state.extra, roster.room))
            return Progress("Giving back the capacity that we asked for.")
        stays = Reason(Code.NODE_NOT_READY, "The extra node stays, since the group would have less Ready without it.")
        return Progress(obstacle=obstacle or spare.obstacle or stays)

    def _await_capacity(self, waiting: str = _NOT_READY) -> Progress:
        if self._roster.overdue:
            self._draft.note(stalled=True)
        return Progress(waiting)

    def _objection(self, leaving: list[Instance]) -> str:
        return housing.objection(self._situation, leaving, filter(self._roster.is_new, self._roster.serving))

    def _cordon(self, instances: list[Instance]) -> Progress:
        for instance in instances:
            assert instance.node
            drain.begin(self._draft, self._situation, instance.node)
        return Progress("Draining.")

    def _pin_newcomers(self) -> None:
        """cluster-autoscaler may take a new node for unneeded while it is still empty."""
        beyond, leaving = units(self._group.instances) - self._roster.base, ids_of(self._wanted)
        for instance in sorted(self._group.instances, key=lambda instance: -instance.launched):
            node = instance.node
            beyond -= instance.weight
            if beyond < 0:
                return
            if node and node.ready and not node.pinned and not node.held_by and instance.id not in leaving:
                self._draft.do(Pin(node, on=True))

    def _open(self) -> None:
        since = int(self._situation.now)
        self._draft.note(base=self._group.desired, slack=self._roster.slack, since=since, stalled=False)
        # Now, so that a fallback by a run without the Lease has no need to write the state.
        if self._draft.state.parked is None and self._decision.percent != 100:
            self._draft.note(share=self._decision.percent)

    def _secure(self) -> None:
        exposed = mix.exposed(self._group, self._decision.percent, self._group.desired)
        guards.secure(self._draft, self._group, exposed)

    def _close(self) -> Progress:
        for instance in (*self._group.instances, *self._group.set_aside):
            if instance.node and instance.node.pinned:
                self._draft.do(Pin(instance.node, on=False))
        for instance in self._group.set_aside:
            if instance.node and instance.draining:
                self._draft.do(Cordon(instance.node, on=False))
        surge.restore_maximum(self._draft, self._group)
        now = self._situation.now
        ended = math.ceil(now) if self._situation.policy.pause else int(now)
        if self._on_trial and any(each.market == SPOT and self._roster.is_new(each) for each in self._roster.serving):
            self._draft.state = capacity.after_success(self._draft.state)
            ended += capacity.wait_after_trial(self._group, now)
        self._draft.note(base=None, slack=0, since=ended)
        return Progress("The batch is done.")

    def _finish(self, obstacle: Reason | None = None) -> Progress:
        draft = self._draft
        draft.note(evening=0)
        if not draft.state.stalled and not self._wanted:
            draft.note(since=None)
        if not surge.restore_maximum(draft, self._group):
            obstacle = obstacle or Reason(
                Code.MAXIMUM_IN_USE,
                f"The group grew past its maximum of {draft.state.owner_max} while we had raised it. "
                "The maximum goes back once the group has shrunk; set one yourself to keep it.",
            )
        return Progress(obstacle=obstacle or (_OVERFULL if guards.hold_back_scale_in(self._group) else None))

    def _choose_misplaced(self, *, most: int, most_units: float) -> choice.Choice:
        picked = choice.choose(self._situation, self._wanted, most=most, most_units=most_units)
        beyond = choice.surplus(self._situation, self._decision, self._roster)
        return replace(picked, chosen=choice.within_surplus(picked.chosen, beyond))

    def _choose_spares(self) -> choice.Choice:
        roster = self._roster
        candidates = choice.spares(self._situation, self._decision, roster, extra=self._draft.state.extra)
        room = roster.room + units(instance for instance in roster.draining if instance.node and instance.node.ready)
        # One by one where market and zone matter, since each that goes changes which is next.
        most = self._owners_limit() if self._decision.undecided else 1
        return choice.choose(self._situation, candidates, most=most, most_units=room)

    def _owners_limit(self) -> int:
        return self._situation.policy.max_simultaneous.of(len(self._group.instances))

    def _evens(self) -> bool:
        """Once AZRebalance is resumed, it would even out undrained what our replacements left uneven."""
        return bool(self._draft.state.evening) and not self._decision.undecided and mix.zones_uneven(self._group)
