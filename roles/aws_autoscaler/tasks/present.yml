---
# Tags alone can set off an autoscaler that is already there, so whatever would be refused is refused first.
- name: Try the settings before any write
  when: not ansible_check_mode
  check_mode: true
  diff: false
  block:
    - name: Try the manifests
      nodetide.autoscale.cluster_autoscaler:
      changed_when: false

    - name: Try the tags
      nodetide.autoscale.asg_tags:
        names: "{{ item.names | default(omit, true) }}"
        labels: "{{ item.labels | default(omit) }}"
        taints: "{{ item.taints | default(omit) }}"
        resources: "{{ item.resources | default(omit) }}"
      loop: "{{ [{'names': aws_autoscaler_groups}] + aws_autoscaler_node_templates }}"
      changed_when: false

- name: Give the pod's role its policy
  nodetide.autoscale.aws_autoscaler_iam:
    mode: "{{ aws_autoscaler_mode }}"
    role_name: "{{ aws_autoscaler_role_name | default(omit, true) }}"
    namespace: "{{ aws_autoscaler_namespace }}"
    service_account: "{{ aws_autoscaler_options.name | default(omit) }}"
    node_selector: "{{ aws_autoscaler_node_selector }}"
    tolerations: "{{ aws_autoscaler_tolerations }}"
    affinity: "{{ aws_autoscaler_options.affinity | default(omit) }}"
  register: __aws_autoscaler_iam

- name: Describe the nodes of groups that scale up from zero
  nodetide.autoscale.asg_tags:
    names: "{{ item.names }}"
    discovery: false
    labels: "{{ item.labels | default({}) }}"
    taints: "{{ item.taints | default({}) }}"
    resources: "{{ item.resources | default({}) }}"
    purge: true
  loop: "{{ aws_autoscaler_node_templates }}"

- name: Tag the groups for discovery
  nodetide.autoscale.asg_tags:
    names: "{{ aws_autoscaler_groups | default(omit, true) }}"

- name: Find the pairs, whose spot groups grow first
  when: not aws_autoscaler_priorities
  nodetide.autoscale.spot_pairs_info:
  register: __aws_autoscaler_pairs
  # In check mode the groups may still lack the tags that make them the cluster's.
  failed_when: __aws_autoscaler_pairs is failed and not ansible_check_mode

- name: Install cluster-autoscaler
  nodetide.autoscale.cluster_autoscaler:
    spot_groups: "{{ __aws_autoscaler_pairs.pairs | default([]) | map(attribute='spot_group') }}"
    iam_mode: "{{ __aws_autoscaler_iam.mode }}"
    role_arn: "{{ __aws_autoscaler_iam.role_arn }}"
    token_audience: "{{ __aws_autoscaler_iam.token_audience }}"
    host_network: "{{ aws_autoscaler_options.host_network | default(__aws_autoscaler_iam.host_network) }}"
  register: aws_autoscaler_result

# In check mode the doctor would only report what this run has not done.
- name: End with the doctor
  when: aws_autoscaler_doctor | bool and not ansible_check_mode
  block:
    - name: Examine the result
      nodetide.autoscale.aws_doctor_info:
      register: aws_autoscaler_examination
      # IAM takes some seconds to agree with itself.
      until: >-
        __aws_autoscaler_iam is not changed or aws_autoscaler_examination.findings | default([])
        | selectattr('severity', 'eq', 'error') | selectattr('subject', 'match', 'Role |OIDC ') | list | length == 0
        or aws_autoscaler_examination.attempts > 3
      retries: 4
      delay: 10

    - name: Report
      ansible.builtin.include_role:
        name: nodetide.autoscale.findings
      vars:
        findings_list: "{{ aws_autoscaler_examination.findings }}"
        findings_fail_on_error: "{{ aws_autoscaler_fail_on_error }}"
