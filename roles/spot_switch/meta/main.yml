---
galaxy_info:
  author: nodetide.autoscale maintainers
  description: Move a cluster's Auto Scaling groups between spot and on-demand, and show where they stand
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
