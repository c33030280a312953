---
galaxy_info:
  author: The nodetide.autoscale maintainers
  description: Give a cluster on OpenStack the autoscaler that fits it
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
