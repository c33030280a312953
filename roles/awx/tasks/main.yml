---
- name: Go to the state {{ awx_state }}
  ansible.builtin.include_tasks: "{{ awx_state }}.yml"
  vars:
    __awx_name: "{{ awx_name or ('nodetide ' ~ awx_cluster_name | trim ~ ' ' ~ awx_region | trim | lower) | trim }}"
    __awx_playbooks: [switch, watch, savings, doctor]
