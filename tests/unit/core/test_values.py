import pytest
from ansible_collections.nodetide.autoscale.plugins.module_utils._core import values
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.errors import InputError

ACCEPTED = {
    values.percent: {80: 80, "80": 80, " 80 % ": 80, "\ufeff80%\r\n": 80, "62.5": 62.5, "80\u00a0%": 80, 100: 100},
    values.seconds: {300: 300, "300": 300, "5m": 300, " 5 Minutes ": 300, "1.5h": 5400, "30 sec": 30, "0": 0},
    values.count: {2: 2, "2 ": 2, "2.0": 2, "+2": 2, "007": 7},
    values.boolean: {True: True, "Yes": True, " ON ": True, "1": True, False: False, "n": False, "FALSE\n": False},
    values.name: {" Prod\u200b": "Prod", 2024: "2024"},
    values.dns_label: {" Kube-System ": "kube-system"},
}
REFUSED = {
    values.percent: [0.8, "0", 101, "80,5", "eighty", "nan", "inf", "1e2", "", None, True, [80]],
    values.seconds: ["-1", "5 days", "1h30m", "5:00", "1,000", "400000000", "", None],
    values.count: ["2.5", "-1", "1,000", "1 000", "two", "\u0662", "9" * 400, None],
    values.boolean: ["maybe", "2", "", None],
    values.name: ["", " \r\n", None],
    values.dns_label: ["kube_system", "a/b", "-a", "a" * 64],
}


@pytest.mark.parametrize(
    ("read", "typed", "value"), [(read, *case) for read, cases in ACCEPTED.items() for case in cases.items()]
)
def test_a_value_as_typed_is_the_clean_one(read, typed, value):
    assert read(typed, "it") == value


@pytest.mark.parametrize(("read", "typed"), [(read, typed) for read, cases in REFUSED.items() for typed in cases])
def test_a_doubtful_value_is_refused_by_name(read, typed):
    with pytest.raises(InputError, match=r"^the_option is"):
        read(typed, "the_option")


def test_a_choice_ignores_case_and_the_kind_of_dash():
    assert values.choice(" On_Demand", "market", ("auto", "on-demand")) == "on-demand"
    with pytest.raises(InputError, match="Use one of: auto, on-demand"):
        values.choice("spot", "market", ("auto", "on-demand"))


def test_the_longest_value():
    assert len(values.text("x" * 4096)) == 4096
    with pytest.raises(InputError, match="longer than 4096"):
        values.text("x" * 4097)


def test_a_credential_is_never_quoted():
    with pytest.raises(InputError, match="curly quote") as caught:
        values.credential("\u201chunter2\u201d", "secret_key")
    assert "hunter2" not in str(caught.value)
