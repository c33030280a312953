---
minor_changes:
  - >-
    The playbook ``assess`` and the module ``spot_assessment_info`` say what spot would save in each group and which
    workloads it could hurt, with commands to paste. They need no tag and only read rights, take Reserved Instances and
    EC2 Instance Savings Plans into account, and put several clusters and regions into one table, page and CSV.
