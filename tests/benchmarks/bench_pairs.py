"""What a switch saves on a cluster of managed node groups, and what settled pairs cost in calls."""

from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.measure import Report
from tests.integration.spot.helpers import PodLog, switch
from tests.support.eks import SPOT_TYPES
from tests.support.sandbox import Sandbox

SANDBOX = ["--aws", "--kube"]
# By name: size and minimum
GROUPS = {"apps": (3, 1), "batch": (2, 0), "system": (2, 2)}
PRICES = ("DescribeSpotPriceHistory", "GetProducts")


def switch_three_groups(sandbox, **options):
    """The saving as a percentage of the most that the minimums allow, the fewest running pods of any workload, and
    the result. The most has each other node on the cheapest spot pool of its zone.
    """
    for name, (size, minimum) in GROUPS.items():
        sandbox.create_pair(name, size=size, min_size=minimum)
        budget = {"budget": {"minAvailable": 1}} if name == "apps" else {}
        sandbox.create_deployment(name, group=name, replicas=size, requests={"cpu": "1200m"}, **budget)
    log = PodLog(sandbox, *GROUPS)
    sandbox.clear_calls()
    result = switch(**options)

    on_demand = result["groups"][0]["on_demand_price"]
    history = sandbox.aws("ec2").describe_spot_price_history(InstanceTypes=SPOT_TYPES)["SpotPriceHistory"]
    history.sort(key=lambda row: row["Timestamp"])
    spot = {(row["InstanceType"], row["AvailabilityZone"]): float(row["SpotPrice"]) for row in history}
    moved = [each for name in GROUPS for each in sandbox.instances(f"{name}-spot")]
    saved = sum(on_demand - spot[each["InstanceType"], each["Placement"]["AvailabilityZone"]] for each in moved)
    left = sum(len(sandbox.instances(name)) + len(sandbox.instances(f"{name}-spot")) for name in GROUPS)
    saved -= on_demand * (left - sum(size for size, _ in GROUPS.values()))  # for any node too many
    cheapest = [min(spot[kind, zone] for kind in SPOT_TYPES) for zone in ("us-east-1a", "us-east-1b")]
    most = sum(size - minimum for size, minimum in GROUPS.values()) * (on_demand - sum(cheapest) / len(cheapest))
    return 100 * saved / most, min(log.fewest_running.values()), result


def calls_for_settled_pairs(sandbox, *, with_nodes):
    """Calls apart from prices, and writes, for 100 pairs. Half are managed, and `with_nodes` have a spot node."""
    subnets = sandbox.subnets()
    sandbox.create_cluster()

    def create(number):
        kind = {"subnets": subnets} if number % 2 else {"managed": False}
        sandbox.create_pair(f"p{number}", size=0, wait=False, spot_group={"size": int(number < with_nodes)}, **kind)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, range(100)))
    sandbox.wait_until(lambda: len(sandbox.nodes(ready=True)) == with_nodes, timeout=300)
    sandbox.clear_calls()
    assert [group["status"] for group in switch()["groups"]] == ["settled"] * 100
    calls = [call for call in sandbox.calls(product=True) if call["action"] not in PRICES]
    return len(calls), sum(call["write"] for call in calls)


def main():
    sandbox, report = Sandbox(), Report()
    share, fewest_running, _ = switch_three_groups(sandbox)
    report.at_least("three managed groups: % of the saving that their minimums allow", share, 95)
    report.at_least("the fewest running pods of any workload", fewest_running, 1)
    assert not sandbox.violations()
    sandbox.reset()
    calls, writes = calls_for_settled_pairs(sandbox, with_nodes=100)
    report.at_most("100 settled pairs: AWS calls apart from prices", calls, 25)
    report.at_most("writes", writes, 0)
    report.exit()


if __name__ == "__main__":
    main()
