---
minor_changes:
  - spot_switch and spot_watch - look again at the group and the node just before a termination or a change of
    protection. ``make chaos`` tests the switch under seeded faults.
