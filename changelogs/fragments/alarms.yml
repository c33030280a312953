---
minor_changes:
  - spot_switch, spot_watch - ``fail_on`` picks the statuses that fail the task, such as ``blocked``.
  - spot_switch, spot_watch - write Kubernetes Events for each change of market, fallback, drain and blocked node. Run
    the role spot_cronjob again, or update the RBAC, to allow that.
  - spot_watch - serves Prometheus metrics and a health check on ``metrics_port``. Alert rules are in
    ``extensions/prometheus``.
  - spot_cronjob - the watch's Deployment has probes that fail when it has stopped listening.
  - awx - ``notifications`` attaches AWX's notification templates to the jobs.
  - spot_savings_info - tells what the switch saved apart from spot that the owner already had.
  - spot_table - ends in a total.
