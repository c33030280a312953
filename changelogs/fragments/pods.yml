---
major_changes:
  - >-
    spot_switch, spot_watch - pods that wait because spot ran out get on-demand nodes in the same run, even after
    cluster-autoscaler has withdrawn its request and backed off.
  - >-
    spot_switch, spot_watch - a pod is evicted only when it has somewhere to run, a successor comes in its volume's zone,
    and a workload with no budget loses one pod at a time. Check mode lists the nodes that would stay in ``staying``.
    The options ``max_draining`` (10 nodes by default) and ``allow_unknown_fit`` are new.
minor_changes:
  - spot_switch, spot_watch - under a notice, a pod runs on until another node has room for it or time runs out.
bugfixes:
  - >-
    spot_switch, spot_watch - control plane groups are skipped, another cluster's kubeconfig is refused before any write,
    and a group that Terraform keeps putting back is no longer switched again and again.
  - >-
    spot_switch, spot_watch - a size that cluster-autoscaler writes during a batch stands, the on-demand base stays with
    instance weights, a group with 50 tags falls back, and a notice that never comes true expires.
