import pytest

from tests.support.running import run_module

HOURS = 100


def assess(**options):
    result = run_module("spot_assessment_info", **({} if "clusters" in options else {"cluster_name": "prod"}) | options)
    assert not result["failed"], result["msg"]
    assert not result["changed"]
    return result


def by_name(result, *fields):
    """One field of each group, or a tuple of several."""
    rows = {group["name"]: tuple(group[field] for field in fields) for group in result["groups"]}
    return rows if len(fields) > 1 else {name: row[0] for name, row in rows.items()}


def a_month(hourly):
    return pytest.approx(730 * hourly, abs=0.011)


def booked_a_month(sandbox):
    """By group: the rate at which the ledger books savings from now on."""

    def saved():
        assert not run_module("spot_switch", cluster_name="prod")["changed"]
        return {
            group["name"]: group["saved"] for group in run_module("spot_savings_info", cluster_name="prod")["groups"]
        }

    before = saved()
    sandbox.age(HOURS * 3600)
    return {name: (amount - before.get(name, 0)) * 730 / HOURS for name, amount in saved().items()}
