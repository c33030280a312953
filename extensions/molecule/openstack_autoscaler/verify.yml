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
        real_driver: "{{ lookup('ansible.builtin.env', 'SANDBOX_CLOUD') }}"
        # capi-helm's chart gives every cluster the same version of the autoscaler.
        expected: "{{ ['version_skew'] if real_driver == 'capi-helm' else [] }}"
      failed_when: >-
        doctor.route.name != ('driver' if real_driver else 'magnum')
        or doctor.findings | rejectattr('severity', 'eq', 'info') | map(attribute='code') | list != expected
