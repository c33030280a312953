---
# Needs the sandbox. tests/integration/openstack/test_roles.py prepares it and runs this.
prerun: false
scenario:
  test_sequence: [converge, idempotence, verify]
