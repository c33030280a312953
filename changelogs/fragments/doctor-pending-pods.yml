---
bugfixes:
  - aws_doctor_info - a pending pod is judged by the scheduler's rules, against the room that DaemonSets leave on a new
    node, in a group at size 0 too. ``pod_fits_no_group`` names what each group lacks. While pods wait, the doctor also
    reads instance types, launch configurations, claims and volumes, and reports ``not_checked`` where it may not.
