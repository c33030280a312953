---
- name: Remove cluster-autoscaler
  nodetide.autoscale.cluster_autoscaler:
    state: absent
  register: aws_autoscaler_result

- name: Remove its policy, and what was made for it
  nodetide.autoscale.aws_autoscaler_iam:
    state: absent

- name: Remove our tags
  nodetide.autoscale.asg_tags:
    state: absent
