"""Keeps AWS from removing nodes by itself, undrained, while a group's mix differs from its policy."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from . import mix
from .model import Group, Instance, ids_of, units
from .steps import Draft, Guard, Suspend

_PROCESS_FLAGS = {"AZRebalance": "no_rebalance", "Terminate": "no_terminate"}


def protect(draft: Draft, instances: Iterable[Instance]) -> None:
    # AWS refuses to protect an instance that is still pending.
    ids = draft.unprotected(instance for instance in instances if instance.in_service)
    if ids:
        draft.do(Guard(ids, on=True))


def shelter(draft: Draft, group: Group) -> None:
    """For instances too new to be protected. It also keeps AWS from replacing a dead one, so it ends when it can."""
    if "Terminate" not in group.suspended:
        draft.note(sheltering=True)
        draft.do(Suspend("Terminate", on=True))


def end_shelter(draft: Draft, group: Group) -> None:
    if draft.state.sheltering:
        if "Terminate" in group.suspended and not draft.state.no_terminate:
            draft.do(Suspend("Terminate", on=False))
        draft.note(sheltering=False)


def evening_rounds(group: Group) -> int:
    """The batches that may be spent on leaving the zones as even as we found them. A zone may have no capacity."""
    return 2 * len(group.zones)


def secure(draft: Draft, group: Group, exposed: Collection[Instance]) -> None:
    """For the time in which we add and remove nodes."""
    if len(group.zones) > 1:
        if "AZRebalance" not in group.suspended and not mix.zones_uneven(group):
            draft.note(evening=evening_rounds(group))
        _suspend(draft, group, "AZRebalance")
    protect(draft, group.instances)
    # AWS launches before it replaces. Instances that nobody asked for may mean that protection does not stop it.
    beyond = units(group.instances) - group.desired
    if any(instance.weight <= beyond for instance in exposed):
        _suspend(draft, group, "Terminate")


def release(draft: Draft, group: Group, keep: Collection[Instance]) -> None:
    kept = ids_of(keep)
    ids = tuple(each.id for each in (*group.instances, *group.set_aside) if each.guarded and each.id not in kept)
    if ids:
        draft.do(Guard(ids, on=False))
    for process in _PROCESS_FLAGS:
        _resume(draft, group, process)


def let_aws_heal(draft: Draft, group: Group) -> None:
    """While Terminate is suspended, AWS does not replace an instance that has died."""
    if group.has_dead_member and units(group.instances) < group.desired:
        _resume(draft, group, "Terminate")


def hold_back_scale_in(group: Group) -> bool:
    return any(each.guarded for each in group.instances) and mix.overfull(group)


def _resume(draft: Draft, group: Group, process: str) -> None:
    if getattr(draft.state, _PROCESS_FLAGS[process]):
        if process in group.suspended:
            draft.do(Suspend(process, on=False))
        draft.note(**{_PROCESS_FLAGS[process]: False})


def _suspend(draft: Draft, group: Group, process: str) -> None:
    if process not in group.suspended:
        draft.note(**{_PROCESS_FLAGS[process]: True})
        draft.do(Suspend(process, on=True))
