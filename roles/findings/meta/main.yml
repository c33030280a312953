---
galaxy_info:
  author: The nodetide.autoscale maintainers
  description: Print a doctor's findings for a person, and fail on an error
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
