---
- name: Remove the runner
  nodetide.autoscale.spot_cronjob:
    state: absent
  register: spot_cronjob_result

- name: Remove the queue
  nodetide.autoscale.spot_queue:
    state: absent
  when: __spot_cronjob_owns_queue | bool

- name: Remove the policy, and what was made for it
  nodetide.autoscale.aws_autoscaler_iam:
    state: absent
  when: spot_cronjob_iam_mode != 'none'
