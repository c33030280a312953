minor_changes:
  - spot_switch, spot_watch - serve a pair of an on-demand group and a spot group tagged ``nodetide/source``, which brings
    EKS managed node groups, groups that Terraform owns and groups with a warm pool to spot. Only desired capacities are written.
  - spot_savings_info - a pair is one group, under its source's name.
  - asg inventory - add the variables ``asg_pair`` and ``asg_node_group``, and the groups ``pair_NAME``.
