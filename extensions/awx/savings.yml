---
- name: Report what spot has saved
  ansible.builtin.import_playbook: nodetide.autoscale.savings
