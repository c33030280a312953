---
minor_changes:
  - A kubeconfig is read as kubectl reads it, and a failing credential plugin is named. docs/input.md lists the accepted
    forms of values and files, and the size limits.
