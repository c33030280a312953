---
- name: Take the way back
  ansible.builtin.import_playbook: converge.yml
  vars:
    spot_cronjob_state: absent
