---
# Run in the sandbox, on a bare cluster named prod: tests/integration/aws_autoscaler/test_playbooks.py does.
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
