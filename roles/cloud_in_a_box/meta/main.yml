---
galaxy_info:
  author: The nodetide.autoscale maintainers
  description: From a fresh OSISM or Kolla all-in-one to an autoscaling cluster
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
