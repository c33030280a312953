minor_changes:
  - aws_doctor_info - says of each underused node what keeps it, the cure and the cost a month, and returns them as
    ``idle_nodes``. It gives each Pending pod its cause, names instances that never join, and checks pairs. The new checks
    read prices, budgets, storage classes and node groups' tags, and give ``not_checked`` without those rights.
  - cluster_autoscaler, aws_autoscaler - without ``priorities``, the spot group of a pair grows first, and so does any group
    whose name ends in ``-spot``. The option ``spot_groups`` names others, and ``spot_pairs_info`` lists a cluster's pairs.
