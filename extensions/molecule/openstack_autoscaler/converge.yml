---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  roles:
    - role: nodetide.autoscale.openstack_autoscaler
      openstack_autoscaler_cloud: "{{ lookup('ansible.builtin.env', 'SANDBOX_CLOUD') or 'modern' }}"
      openstack_autoscaler_cluster_name: prod
      openstack_autoscaler_node_groups:
        - {name: default-worker, min_size: 1, max_size: 5}
