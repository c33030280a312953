---
bugfixes:
  - magnum_cluster_template - for a Cluster API driver, derives the DNS servers, external network and network plugin that
    the task leaves empty, and says what it chose. Without them the driver made no cluster.
  - magnum_cluster, magnum_nodegroup - clusters and groups that autoscale work on magnum-capi-helm. What a Cluster API
    driver would fail on or ignore is refused before any write, such as ``max_node_count=0``.
  - magnum_cluster - refuses an upgrade that would skip a minor version or go back, judges it by the cluster's real
    version, and retries one that has failed. The label ``kube_tag`` is compared with that version.
minor_changes:
  - magnum_cluster - an unchanged cluster takes three API calls in place of seven, or four if its template is given by name.
