---
- name: Switch node groups between spot and on-demand
  ansible.builtin.import_playbook: nodetide.autoscale.switch
