---
minor_changes:
  - The checkout has a sandbox, ``tests/sandbox/run``, in which to try playbooks against a real Kubernetes control plane
    and a simulated AWS, with no account and no Docker.
