---
- name: Verify
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Read the Deployment
      ansible.builtin.command: kubectl -n kube-system get deployment cluster-autoscaler -o json
      register: read
      changed_when: false

    - name: Check that it runs with an IRSA role, and that the argument stayed text
      vars:
        deployment: "{{ read.stdout | from_json }}"
        container: "{{ deployment.spec.template.spec.containers[0] }}"
        argument: !unsafe "--balancing-ignore-label=it's \"{{ 6 * 7 }}\" *"
      ansible.builtin.assert:
        that:
          - deployment.status.availableReplicas == 2
          - "'AWS_ROLE_ARN' in container.env | map(attribute='name')"
          - argument in container.args
