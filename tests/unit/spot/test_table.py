from ansible_collections.nodetide.autoscale.plugins.filter.spot_table import spot_table


def group(name, status):
    figures = {"instances": {"spot": 0, "on_demand": 1}, "spot_price": None, "saving_per_hour": None}
    markets = {"market": "on-demand", "previous_market": "on-demand"}
    return {"name": name, "status": status, "reason": "a_code", "message": f"It is {status}.", **markets, **figures}


def test_only_groups_that_need_attention_get_a_note():
    lines = spot_table([group("a", "skipped"), group("b", "settled"), group("c", "blocked")])
    assert lines[4:] == ["", "c: It is blocked."]


def test_a_run_that_skipped_every_group_says_why():
    assert spot_table([group("a", "skipped"), group("b", "skipped")])[3:] == ["", "a: It is skipped."]
