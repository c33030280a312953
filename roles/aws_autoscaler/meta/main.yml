---
galaxy_info:
  author: The nodetide.autoscale maintainers
  description: Set up cluster-autoscaler on AWS, and check it
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
