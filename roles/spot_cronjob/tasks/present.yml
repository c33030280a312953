---
- name: Try the settings before any write
  nodetide.autoscale.spot_cronjob:
  check_mode: true
  diff: false
  changed_when: false
  when: not ansible_check_mode

- name: Give the pod's role its policy
  nodetide.autoscale.aws_autoscaler_iam:
    mode: "{{ spot_cronjob_iam_mode }}"
    role_name: "{{ spot_cronjob_role_name or omit }}"
    pass_roles: "{{ spot_cronjob_pass_roles or omit }}"
    namespace: "{{ spot_cronjob_namespace }}"
    service_account: "{{ spot_cronjob_name }}"
    node_selector: "{{ spot_cronjob_node_selector }}"
    tolerations: "{{ spot_cronjob_tolerations }}"
    affinity: "{{ spot_cronjob_affinity }}"
  register: __spot_cronjob_iam
  when: spot_cronjob_iam_mode != 'none'

- name: Route the notices to a queue
  nodetide.autoscale.spot_queue:
    rebalance: "{{ spot_cronjob_variables.rebalance | default(false, true) }}"
  when: __spot_cronjob_owns_queue | bool

- name: Install the runner
  nodetide.autoscale.spot_cronjob:
    iam_mode: "{{ __spot_cronjob_iam.mode | default(omit) }}"
    role_arn: "{{ __spot_cronjob_iam.role_arn | default(spot_cronjob_role_arn) }}"
    token_audience: "{{ __spot_cronjob_iam.token_audience | default(omit) }}"
    host_network: "{{ spot_cronjob_host_network | bool or __spot_cronjob_iam.host_network | default(false) }}"
  register: spot_cronjob_result
