---
- name: Verify
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Ask the doctor, which also logs in with the autoscaler's credentials
      nodetide.autoscale.openstack_doctor_info:
        cloud: "{{ lookup('ansible.builtin.env', 'SANDBOX_CLOUD') or 'modern' }}"
        cluster_name: prod
      register: doctor
      vars:
        route: "{{ 'driver' if lookup('ansible.builtin.env', 'SANDBOX_CLOUD') else 'magnum' }}"
      failed_when: doctor.route.name != route or doctor.findings | rejectattr('severity', 'eq', 'info') | length > 0
