---
- name: Verify
  hosts: localhost
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Check that the watch's pod runs, with a role of its own
      ansible.builtin.command: >-
        kubectl -n kube-system wait pods --selector app.kubernetes.io/name=spot-switch --for condition=Ready -o json
      register: pod
      changed_when: false
      failed_when: "'AWS_ROLE_ARN' not in pod.stdout"
