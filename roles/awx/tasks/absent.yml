---
- name: Remove the job templates, and with them their schedules
  awx.awx.job_template:
    name: "{{ __awx_name }} {{ item }}"
    organization: "{{ awx_organization }}"
    state: absent
  loop: "{{ __awx_playbooks }}"

- name: Remove the project
  awx.awx.project:
    name: "{{ __awx_name }}"
    organization: "{{ awx_organization }}"
    state: absent

- name: Remove the inventory
  awx.awx.inventory:
    name: "{{ __awx_name }}"
    organization: "{{ awx_organization }}"
    state: absent

- name: Remove the execution environment
  awx.awx.execution_environment:
    name: "{{ __awx_name }}"
    organization: "{{ awx_organization }}"
    state: absent
