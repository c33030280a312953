---
# Run in the sandbox, on a tagged group named web: tests/integration/spot/test_playbooks.py does.
ansible:
  executor:
    backend: ansible-playbook
  playbooks:
    converge: converge.yml
    verify: verify.yml
scenario:
  test_sequence: [converge, idempotence, verify]
prerun: false
