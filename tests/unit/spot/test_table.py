from ansible_collections.nodetide.autoscale.plugins.filter.spot_table import spot_table


def group(name, status):
    figures = {"instances": {"spot": 0, "on_demand": 1}, "spot_price": None, "saving_per_hour": None}
    markets = {"market": "on-demand", "previous_market": "on-demand"}
    return {"name": name, "status": status, "reason": "a_code", "message": f"It is {status}.", **markets, **figures}


def test_only_groups_that_need_attention_get_a_note():
    lines = spot_table([group("a", "skipped"), group("b", "settled"), group("c", "blocked")])
    assert lines[5:] == ["", "c: It is blocked."]


def test_a_run_that_skipped_every_group_says_why():
    assert spot_table([group("a", "skipped"), group("b", "skipped")])[4:] == ["", "a: It is skipped."]


def test_the_table_ends_in_a_total_that_owns_up_to_an_unknown_price():
    web = group("web", "settled") | {"instances": {"spot": 2, "on_demand": 1}, "saving_per_hour": 0.134}
    api = web | {"name": "api", "saving_per_hour": 0.2}
    assert " ".join(spot_table([web, api])[-1].split()) == "Total 4 spot + 2 on-demand 0.334/h"
    assert spot_table([web, api | {"saving_per_hour": None}])[-1].endswith("0.134/h + unknown")
    assert spot_table([])[-1].split() == ["Total", "none", "-"]
