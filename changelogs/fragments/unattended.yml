minor_changes:
  - The module ``spot_queue`` routes interruption notices to a cluster's SQS queue, and the Event-Driven Ansible rulebook
    ``interruptions`` runs the switch on each.
  - The role ``awx`` and the playbook ``awx_setup`` make job templates with surveys and schedules. The wrapper project and
    the execution environment are in ``extensions/awx``.
  - The role and module ``spot_cronjob`` run the switch as a CronJob or the watch as a Deployment, from an image that the
    ``Containerfile`` builds.
