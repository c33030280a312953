---
galaxy_info:
  author: nodetide.autoscale maintainers
  description: Set up a cluster's job templates, surveys and schedules in AWX
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
