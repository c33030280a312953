"""What the phases share: one group's snapshot, the market that was decided, the candidates, and the draft."""

from __future__ import annotations

import math
from dataclasses import replace

from ..capacity.interface import Capacity
from ..market import shortage
from ..market.decision import Decision
from ..model import mix
from ..model.group import Instance, units
from ..model.plan import Draft, Progress
from ..model.situation import Situation
from ..model.state import Batch
from . import candidates, drain, fit
from .candidates import Choice
from .headroom import Headroom

OUT_OF_TIME = Progress("The run's time is up. The next run goes on.", for_next_run=True)
GIVING_BACK = Progress("Giving back the capacity that we asked for.")
NOT_READY = "Waiting for the new capacity to be Ready."


class Replacement:
    def __init__(self, situation: Situation, capacity: Capacity, decision: Decision, draft: Draft) -> None:
        self.situation, self.capacity, self.decision, self.draft = situation, capacity, decision, draft
        self.group, self.run = situation.group, situation.run
        self.headroom = Headroom(situation, draft.state)
        # The instances that should go: of the wrong market, or at risk.
        self.candidates = [] if decision.blocked_by else candidates.to_replace(situation, decision, self.headroom)
        self.must_scale_in = candidates.must_scale_in(situation, decision)
        self.on_trial = draft.state.market.trial and decision.percent != 100
        self._owners_limit = situation.policy.max_simultaneous.of(len(self.group.instances))
        self.batch_size = min(self._owners_limit, shortage.TRIAL_NODES) if self.on_trial else self._owners_limit
        self._next_batch: Choice | None = None

    @property
    def to_replace(self) -> list[Instance]:
        return [*self.headroom.interrupted, *self.headroom.draining, *self._within_surplus(self.candidates)]

    @property
    def must_balance_zones(self) -> bool:
        """Once AZRebalance is resumed, it would even out undrained what our replacements left uneven."""
        rounds_left = self.draft.state.pacing.zone_rounds_left
        return bool(rounds_left) and not self.decision.blocked_by and mix.zones_uneven(self.group)

    @property
    def needs_a_batch(self) -> bool:
        return bool(self.candidates) or self.must_scale_in or self.must_balance_zones

    @property
    def has_work(self) -> bool:
        state = self.draft.state
        return bool(state.batch or state.maximum or self.headroom.interrupted or self.needs_a_batch)

    @property
    def next_batch(self) -> Choice:
        """The candidates that nothing holds, whether or not their successors are here."""
        self._next_batch = self._next_batch or self._choose(most=self.batch_size, most_units=math.inf)
        return self._next_batch

    def ready_to_go(self) -> list[Instance]:
        """The candidates that the group can do without now."""
        most = self.batch_size - len(self.headroom.draining)
        return self._choose(most=most, most_units=self.headroom.spare).chosen

    def choose_unneeded(self) -> Choice:
        """What to remove from a group that has more than it needs, and nothing to replace."""
        headroom = self.headroom
        order = candidates.unneeded(self.situation, self.decision, headroom, self.draft.state)
        spare = headroom.spare + units(each for each in headroom.draining if each.node and each.node.ready)
        # One by one where market and zone matter, since each that goes changes which is next.
        most = self._owners_limit if self.decision.blocked_by else 1
        return candidates.choose(self.situation, order, most=most, most_units=spare)

    def unschedulable(self, leaving: list[Instance]) -> str:
        """Why the new nodes would not take those instances' pods. Empty if they would."""
        return fit.unschedulable(self.situation, leaving, filter(self.headroom.is_new, self.headroom.serving))

    def open_batch(self) -> None:
        draft = self.draft
        draft.note(batch=Batch(self.group.desired, slack=self.headroom.slack))
        draft.note_pacing(since=int(self.situation.now), stalled=False)
        # Recorded now, so that a fallback by a run without the Lease has no need to write the state.
        if draft.state.market.parked_percent is None and self.decision.percent != 100:
            draft.note_market(owner_percent=self.decision.percent)
        self.capacity.secure(draft, self.decision)

    def wait_for_capacity(self, waiting: str = NOT_READY) -> Progress:
        if self.headroom.overdue:
            self.draft.note_pacing(stalled=True)  # the next plan rolls back
        return Progress(waiting)

    def start_draining(self, instances: list[Instance]) -> Progress:
        for instance in instances:
            assert instance.node
            drain.begin(self.draft, self.situation, instance.node)
        return Progress("Draining.")

    def terminate(self, instance: Instance) -> bool:
        """False if a surge that is less than the instance's weight has to be given back first."""
        draft = self.draft
        if 0 < draft.batch.surge < instance.weight:
            if not draft.changes_capacity:
                self.capacity.give_back(draft, draft.batch.surge)
            return False
        self.capacity.terminate(draft, instance)
        return True

    def give_back_unfilled(self) -> bool:
        """Withdraws what we asked for and did not get, apart from the successors of interrupted nodes."""
        amount = min(self.draft.state.surge - units(self.headroom.interrupted), self.headroom.unfilled)
        if amount > 0:
            self.capacity.give_back(self.draft, amount)
        return amount > 0

    def _choose(self, *, most: int, most_units: float) -> Choice:
        choice = candidates.choose(self.situation, self.candidates, most=most, most_units=most_units)
        return replace(choice, chosen=self._within_surplus(choice.chosen))

    def _within_surplus(self, instances: list[Instance]) -> list[Instance]:
        return candidates.within_surplus(instances, candidates.surplus(self.situation, self.decision, self.headroom))
