---
minor_changes:
  - sandbox - nodes have their type's size, and ``--autoscaler`` runs cluster-autoscaler or a stand-in for it.
