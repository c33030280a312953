---
# Needs the sandbox. tests/integration/openstack/ prepares it and runs this.
# SANDBOX_CLOUD names the cloud of a real driver.
prerun: false
scenario:
  test_sequence: [converge, idempotence, verify]
