---
galaxy_info:
  author: nodetide.autoscale maintainers
  description: Run the spot switch as a CronJob, or the watch as a Deployment
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
