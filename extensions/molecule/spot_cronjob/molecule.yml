---
# Run in the sandbox: tests/integration/unattended/test_cronjob.py does.
ansible:
  executor:
    backend: ansible-playbook
  playbooks:
    converge: converge.yml
    verify: verify.yml
    cleanup: cleanup.yml
scenario:
  test_sequence: [converge, idempotence, verify, cleanup]
prerun: false
