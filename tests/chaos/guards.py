"""Takes each safety guard out in turn, in memory, and shows that a named test then fails. See docs/faults.md."""

import contextlib
import importlib.machinery
import io
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PLANNER = "tests/unit/spot/test_planner_properties.py::test_it_breaks_no_rule_and_converges"
ROUND_TRIP = "tests/unit/spot/test_planner_properties.py::test_a_round_trip_leaves_the_zones_even"
SUCCESSORS = "tests/integration/spot/test_successors.py"
PREDICAMENTS = "tests/unit/chaos/test_predicaments.py"
FAULTS = "tests/unit/chaos/test_faults.py"


def story(name):
    return f"{FAULTS}::test_story[{name}]"


def strike(name):
    return f"{FAULTS}::test_strike[{name}]"


@dataclass(frozen=True)
class Removal:
    """`old` stands once in `file`, which is under plugins/module_utils."""

    guard: str
    file: str
    old: str
    new: str
    catcher: str

    def applied_to(self, source):
        assert source.count(self.old) == 1, f"{self.guard}: {self.file} does not have {self.old!r} exactly once"
        return source.replace(self.old, self.new)


# fmt: off
REMOVALS = [Removal(*row) for row in (
    ("protection before the lever", "_spot/lever.py",
     "guards.protect(draft, (*exposed", "(draft, (*exposed", story("two_runners")),
    ("protection of pending instances after a fallback", "_spot/planner.py",
     "unsafe = lever.any_starting(exposed)", "unsafe = False", story("overlooked_without_kubernetes")),
    ("the same, on the owner's wish", "_spot/planner.py",
     "exposed = mix.exposed(group, group.percent, group.desired)", "pass", story("overlooked_without_kubernetes")),
    ("the same, when the run's time is up", "_spot/course.py",
     "self.lagging or self.plan.progress.unsafe", "self.lagging", story("shortage_as_time_runs_out")),
    ("Terminate suspended until then", "_spot/lever.py",
     "guards.shelter(draft, group)", "pass", story("killed_after_a_fallback")),
    ("the same, for an instance that EC2 does not list yet", "_spot/lever.py",
     "any_starting((*instances, *_unlisted(group)))", "any_starting(instances)",
     story("killed_after_a_fallback_that_ec2_lags_behind")),
    ("the same, for one that a stale snapshot hid", "_spot/lever.py",
     "if (overlooked and", "if (False and", story("killed_after_overlooking_an_instance")),
    ("the same, for one that a short group may launch", "_spot/lever.py",
     "launching = units(group.instances) < group.desired or", "launching =",
     story("killed_as_the_lever_moves_past_a_launch")),
    ("the last run's writes are waited for", "_spot/engine.py",
     "handover.decode(self.cluster.lease.note)", "0, {}", story("stale_read_after_a_handover")),
    ("without the Lease, a fallback waits for it", "_spot/planner.py",
     "if lever.moves(group, decision) and", "if False and",
     story("killed_after_a_fallback_without_kubernetes")),
    ("a notice is kept before its message is deleted", "_runs/listener.py",
     "if taken := self._take(",
     "queue_api.delete(self._aws, self._url, [each for _, each in messages])\n        if taken := self._take(",
     story("notice_for_a_watch_that_is_killed")),
    ("AZRebalance suspended", "_spot/guards.py",
     '_suspend(draft, group, "AZRebalance")', "pass", ROUND_TRIP),
    ("Ready first", "_spot/roster.py",
     "self.room = units(self.serving)", "self.room = units(group.instances)", story("two_runners")),
    ("the successor takes the pods", "_spot/housing.py",
     "if flaw := _flaw(new, old, pod):", "if flaw := '':",
     f"{SUCCESSORS}::test_a_successor_whose_taint_keeps_the_pods_off_replaces_nothing"),
    ("Terminate resumed for a dead instance", "_spot/planner.py",
     "guards.let_aws_heal(draft, group)", "pass",
     f"{PREDICAMENTS}::test_our_suspension_does_not_keep_aws_from_replacing_a_dead_instance"),
    ("empty before terminate, in the plan", "_spot/drain.py",
     "    if not pods:\n", "    if True:\n", PLANNER),
    ("still cordoned and empty, at the last look", "_spot/applier.py",
     "return cordoned and not", "return True or not", strike("uncordon")),
    ("still not joined, at the last look", "_spot/applier.py",
     "return step.instance_id not in", "return True or", story("node_joins_as_it_is_given_up")),
    ("no capacity lost, at the last look", "_spot/applier.py",
     "if not self._in_service <= _in_service(fresh):", "if False:", strike("reclaim_the_new_node")),
    ("fresh read before protection is lifted", "_spot/applier.py",
     "_protected(self._intact_group())", "_protected(self._sighting.raw)", story("scale_down_as_protection_is_lifted")),
    ("a wiped receipt is not guessed at", "_spot/surge.py",
     "or state.resizing < 0:", "or group.desired > (state.base or 0):", story("new_maximum_after_a_kill")),
    ("fresh read before a resize", "_spot/applier.py",
     "fresh = self._fresh_group()\n        if change < 0", "fresh = self._sighting.raw\n        if change < 0",
     strike("scale_up")),
    ("receipt of a resize", "_spot/surge.py",
     "extra += state.resizing", "pass", strike("kill_and_scale_up")),
    ("receipt of a termination", "_spot/surge.py",
     "extra -= 0 if", "extra -= 0 if True or", strike("kill_and_scale_up")),
    ("intent before the act", "_spot/steps.py",
     "self._save()\n        self._steps.append(step)", "self._steps.append(step)", strike("kill_and_scale_up")),
    ("wait for a stale read", "_spot/course.py",
     "READ_LAG = 15", "READ_LAG = 0", strike("lag_and_slow_down")),
    ("a snapshot's age counts from its first call", "_spot/course.py",
     "if asked_at - at", "if time.monotonic() - at", strike("lag_and_slow_down")),
    ("a termination shows in the group itself", "_spot/course.py",
     "step.instance_id not in members", "step.instance_id not in {each.id for each in group.instances}",
     strike("lose_reply_and_lag")),
    ("the Lease", "_spot/engine.py",
     "if holder:\n", "self.cluster.lease.confirm = lambda: None\n        if False:\n", story("two_runners")),
    ("the Lease confirmed before each write", "_kube/lease.py",
     "if self._renewed is None or time.monotonic() - self._renewed > _TRUSTED_FOR:", "if False:",
     story("frozen_at_the_last_look")),
    ("the state is not overwritten without the Lease", "_spot/applier.py",
     "if self._maybe_kube is None and", "if False and", story("slow_fallback_beside_a_live_run")),
    ("the owner's protection", "_spot/choice.py",
     "if instance.protected and not instance.guarded", "if False and not instance.guarded", story("owners_marks")),
    ("the owner's cordon", "_spot/choice.py",
     "elif node.unschedulable:", "elif False:", story("owners_marks")),
    ("the owner's annotation", "_spot/choice.py",
     "elif node.held_by or node.claimed_by:", "elif False:", story("owners_marks")),
    ("the owner's suspension", "_spot/guards.py",
     "if process not in group.suspended:", "if True:", story("owners_marks")),
    ("the owner's protection, at the last look", "_spot/applier.py",
     "if _protected(self._last_look()).intersection(ids):", "if False:", strike("owners_protection")),
    ("a node is marked only if unchanged", "_spot/applier.py",
     'metadata["resourceVersion"] = node.version', "pass", strike("owners_annotation")),
    ("an unknown price", "_spot/market.py",
     "    if percent is None:\n", "    percent = percent or 0\n    if False:\n", story("unknown_price")),
    ("an unreachable cluster", "_spot/planner.py",
     "    if situation.restraint:\n", "    if False:\n", PLANNER),
    ("check mode", "_runs/switch.py",
     "recommend_only or request.check_mode", "recommend_only", story("check_mode")),
)]
# fmt: on


def _take_out(removal):
    """For this process's imports from now on."""
    load = importlib.machinery.SourceFileLoader.get_code

    def get_code(loader, name):
        if not loader.path.endswith(f"module_utils/{removal.file}"):
            return load(loader, name)
        return compile(removal.applied_to(loader.get_source(name)), loader.path, "exec", dont_inherit=True)

    importlib.machinery.SourceFileLoader.get_code = get_code


class _Verdict:
    """A pytest plugin. Only a failed assertion counts: a removal that crashes the product shows nothing."""

    breach = ""

    def pytest_runtest_makereport(self, item, call):
        if call.when == "call" and call.excinfo and call.excinfo.errisinstance(AssertionError):
            said = str(call.excinfo.value).partition("\n")[0]
            self.breach = "" if "crashed" in said else f"{item.name}: {said}"


def goes_red(removal):
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    verdict = _Verdict()
    try:
        _take_out(removal)
        with contextlib.redirect_stdout(io.StringIO()):
            pytest.main(["-x", "--tb=no", "-p", "no:cacheprovider", str(ROOT / removal.catcher)], plugins=[verdict])
        print(f"{'red' if verdict.breach else 'NOT CAUGHT'}  {removal.guard}  <-  {verdict.breach}", flush=True)
    finally:
        os._exit(not verdict.breach)


def main(words):
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    chosen = [removal for removal in REMOVALS if not words or any(word in removal.guard for word in words)]
    caught = sum(map(goes_red, chosen))
    print(f"{caught} of {len(chosen)} removals were caught.")
    return caught < len(chosen)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
