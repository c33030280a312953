---
minor_changes:
  - The ``savings`` playbook and ``spot_savings_info`` report money spent and saved by group and day, as a table, CSV,
    Prometheus text and an HTML page.
  - The ``asg`` inventory plugin lists nodes by cluster, group, market and zone.
