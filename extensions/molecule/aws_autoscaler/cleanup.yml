---
- name: Take the way back
  ansible.builtin.import_playbook: nodetide.autoscale.aws_autoscaler
  vars:
    cluster_name: prod
    state: absent
