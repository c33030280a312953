---
- name: Find out why the cluster does not scale
  ansible.builtin.import_playbook: nodetide.autoscale.doctor
