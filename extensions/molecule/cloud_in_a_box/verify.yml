---
- name: Verify
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Ask the doctor, by way of the kubeconfig
      nodetide.autoscale.openstack_doctor_info:
        cloud: "{{ lookup('ansible.builtin.env', 'SANDBOX_CLOUD') or 'modern' }}"
        cluster_name: box
        kubernetes:
          kubeconfig: "{{ lookup('ansible.builtin.env', 'BOX_FOLDER') }}/kubeconfig"
      register: doctor
      failed_when: doctor.route.name != 'driver' or 'error' in doctor.findings | map(attribute='severity')
