---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - role: nodetide.autoscale.aws_autoscaler
      aws_autoscaler_cluster_name: prod
      aws_autoscaler_extra_args:
        balancing-ignore-label: !unsafe "it's \"{{ 6 * 7 }}\" *"
      aws_autoscaler_options:
        replicas: 2
