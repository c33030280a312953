---
collections:
  - name: nodetide.autoscale
    version: 0.1.0
