minor_changes:
  - spot_group - a new module and playbook that make, update and remove the spot twin of an EKS managed node group
    or an Auto Scaling group, and never change the source.
  - sandbox - EKS managed node groups, the Tagging API's list of them, and the health of instances in target groups.
