---
- name: Remove cluster-autoscaler
  nodetide.autoscale.cluster_autoscaler:
    state: absent
  register: aws_autoscaler_result

- name: Remove its policy, and what was made for it
  nodetide.autoscale.aws_autoscaler_iam:
    state: absent

- name: Remove our discovery and node-template tags, and leave the spot policy
  nodetide.autoscale.asg_tags:
    state: absent
    discovery: true
    labels: {}
    taints: {}
    resources: {}
    purge: true
