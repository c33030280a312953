---
minor_changes:
  - Set up cluster-autoscaler on AWS with the ``aws_autoscaler`` playbook and role, or with the modules
    ``aws_autoscaler_iam``, ``asg_tags`` and ``cluster_autoscaler``.
  - Find out why a cluster does not scale with the ``doctor`` playbook and ``aws_doctor_info``.
