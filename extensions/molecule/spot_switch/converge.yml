---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    spot_switch_cluster_name: prod
  roles:
    - nodetide.autoscale.spot_switch
