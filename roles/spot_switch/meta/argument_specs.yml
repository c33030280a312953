---
argument_specs:
  main:
    short_description: Switch node groups
    description:
      - Runs M(nodetide.autoscale.spot_switch) and prints a table of the groups, also when the task fails.
      - Each variable is the module's option of the same name. The result is in C(spot_switch_result).
    options:
      spot_switch_cluster_name:
        description: The cluster.
        type: str
        required: true
      spot_switch_region:
        description: The AWS region. If empty, the environment's or the profile's.
        type: str
        default: ""
      spot_switch_profile:
        description: A profile of the AWS configuration.
        type: str
        default: ""
      spot_switch_kubernetes:
        description: How to reach the cluster. If empty, as the environment says.
        type: dict
        default: {}
      spot_switch_threshold:
        description: The most that spot may cost, in percent of on-demand.
        type: raw
        default: 80
      spot_switch_max_simultaneous:
        description: Nodes of a group that are replaced at once. A number, a percentage or V(all).
        type: raw
        default: 1
      spot_switch_pause:
        description: Seconds between a group's batches.
        type: raw
        default: 0
      spot_switch_drain_timeout:
        description: Seconds that a node's pods get to leave.
        type: raw
        default: 300
      spot_switch_ready_timeout:
        description: Seconds that a new node gets to become Ready.
        type: raw
        default: 600
      spot_switch_timeout:
        description: Seconds after which the run stops at a safe point.
        type: raw
        default: 900
      spot_switch_recommend_only:
        description: Only say where each group belongs.
        type: raw
        default: false
      spot_switch_on_demand_prices:
        description: The price of an hour by instance type, in place of AWS's list price.
        type: dict
        default: {}
      spot_switch_state_namespace:
        description: Namespace of the Lease that keeps two runs apart.
        type: str
        default: kube-system
      spot_switch_record_savings:
        description: Whether to keep the savings ledger.
        type: raw
        default: true
      spot_switch_write_events:
        description: When only recommending, write minion-manager's Kubernetes events.
        type: raw
        default: false
      spot_switch_event_namespace:
        description: Namespace of those events. If empty, E(EVENT_NAMESPACE) or else V(default).
        type: str
        default: ""
      spot_switch_notices:
        description: EventBridge's interruption warnings and rebalance recommendations to act on.
        type: list
        elements: raw
        default: []
