---
- name: Watch for spot interruptions
  ansible.builtin.import_playbook: nodetide.autoscale.watch
