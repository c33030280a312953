from tests.scheduling.agreement import broken_promises, compare, needless_refusals


def test_verdicts_agree_with_the_real_scheduler(sandbox):
    outcomes = compare(sandbox, range(50))
    assert broken_promises(outcomes) == []
    assert needless_refusals(outcomes) == []
    assert {each.verdict for each in outcomes if each.pods == 1} == {"fits", "no"}
    assert {each.verdict for each in outcomes if each.pods > 1} >= {"fits", "no"}
