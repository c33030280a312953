---
- name: Verify
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  module_defaults:
    group/nodetide.autoscale.aws:
      region: eu-west-1
  tasks:
    - name: Look in the region of the module defaults, where the cluster is not
      nodetide.autoscale.spot_switch:
        cluster_name: prod
      register: elsewhere
      failed_when: "'in eu-west-1' not in elsewhere.msg"

    - name: Ask where the group stands
      nodetide.autoscale.spot_switch:
        cluster_name: prod
        region: us-east-1
        recommend_only: true
      register: advice

    - name: Check that it is on spot
      ansible.builtin.assert:
        that:
          - advice.groups[0].status == 'settled'
          - advice.groups[0].instances.on_demand == 0
