---
ancestor: null
releases:
  0.1.0:
    changes:
      major_changes:
        - OpenStack - add ``nova_server_group``, the ``magnum_*`` modules, ``openstack_doctor_info``,
          the providers ``magnum`` and ``clusterapi`` of ``cluster_autoscaler``, and
          the roles and playbooks ``openstack_autoscaler`` and ``cloud_in_a_box``.
        - The ``switch`` playbook and ``spot_switch`` move Auto Scaling groups between
          spot and on-demand, and drain a node only after its successor is Ready.
          The ``watch`` playbook and ``spot_watch`` act on interruption notices.
      minor_changes:
        - A kubeconfig is read as kubectl reads it, and a failing credential plugin
          is named. docs/input.md lists the accepted forms of values and files, and
          the size limits.
        - Find out why a cluster does not scale with the ``doctor`` playbook and ``aws_doctor_info``.
        - Set up cluster-autoscaler on AWS with the ``aws_autoscaler`` playbook and
          role, or with the modules ``aws_autoscaler_iam``, ``asg_tags`` and ``cluster_autoscaler``.
        - The ``asg`` inventory plugin lists nodes by cluster, group, market and zone.
        - The ``savings`` playbook and ``spot_savings_info`` report money spent and
          saved by group and day, as a table, CSV, Prometheus text and an HTML page.
        - The checkout has a sandbox, ``tests/sandbox/run``, in which to try playbooks
          against a real Kubernetes control plane and a simulated AWS, with no account
          and no Docker.
        - The collection installs with pip as well as with ansible-galaxy.
        - The module ``spot_queue`` routes interruption notices to a cluster's SQS
          queue, and the Event-Driven Ansible rulebook ``interruptions`` runs the
          switch on each.
        - The role ``awx`` and the playbook ``awx_setup`` make job templates with
          surveys and schedules. The wrapper project and the execution environment
          are in ``extensions/awx``.
        - The role and module ``spot_cronjob`` run the switch as a CronJob or the
          watch as a Deployment, from an image that the ``Containerfile`` builds.
        - '``spot_backtest_info`` tries a switching policy on recorded spot capacity.'
        - spot_switch and spot_watch - look again at the group and the node just before
          a termination or a change of protection. ``make chaos`` tests the switch
          under seeded faults.
      release_summary: The first release.
    fragments:
      - aws-autoscaler.yml
      - faults.yml
      - input.yml
      - openstack.yml
      - sandbox.yml
      - savings.yml
      - summary.yml
      - switch.yml
      - unattended.yml
    modules:
      - description: Tag Auto Scaling groups for cluster\-autoscaler and for spot
          switching
        name: asg_tags
        namespace: ''
      - description: Give cluster\-autoscaler or the spot switch its IAM policy, on
          the role that its pod gets
        name: aws_autoscaler_iam
        namespace: ''
      - description: Say why cluster\-autoscaler on AWS does not scale
        name: aws_doctor_info
        namespace: ''
      - description: Install cluster\-autoscaler, without Helm
        name: cluster_autoscaler
        namespace: ''
      - description: Manage a Magnum cluster
        name: magnum_cluster
        namespace: ''
      - description: Manage a Magnum cluster template
        name: magnum_cluster_template
        namespace: ''
      - description: Let Magnum ask Nova for soft server group policies
        name: magnum_config_overlay
        namespace: ''
      - description: Write an administrator's kubeconfig for a Magnum cluster
        name: magnum_kubeconfig
        namespace: ''
      - description: Manage a node group of a Magnum cluster
        name: magnum_nodegroup
        namespace: ''
      - description: Add the image, flavors, external network and key pair that a
          cluster needs
        name: magnum_prerequisites
        namespace: ''
      - description: Manage a server group with a policy that this Nova accepts
        name: nova_server_group
        namespace: ''
      - description: Find out why a cluster on OpenStack does not scale, or will not
        name: openstack_doctor_info
        namespace: ''
      - description: Find out what a switching policy would have done on recorded
          spot capacity
        name: spot_backtest_info
        namespace: ''
      - description: Run the spot switch as a CronJob, or the watch as a Deployment
        name: spot_cronjob
        namespace: ''
      - description: Get on\-demand and spot prices by instance type and zone
        name: spot_price_info
        namespace: ''
      - description: Route spot interruption notices to a cluster's SQS queue
        name: spot_queue
        namespace: ''
      - description: Get the money that a cluster's groups spent and saved
        name: spot_savings_info
        namespace: ''
      - description: Move a cluster's Auto Scaling groups between spot and on\-demand
        name: spot_switch
        namespace: ''
      - description: Act on spot interruption notices as they come, and switch in
          between
        name: spot_watch
        namespace: ''
    plugins:
      filter:
        - description: Describe a cluster's job templates for AWX
          name: awx_templates
          namespace: null
        - description: A doctor's finding as text for a person
          name: finding_text
          namespace: null
        - description: Write savings as CSV
          name: savings_csv
          namespace: null
        - description: Write savings in Prometheus' text format
          name: savings_prometheus
          namespace: null
        - description: Lay out savings as a table
          name: savings_table
          namespace: null
        - description: Draw savings or a backtest as an HTML page
          name: spot_page
          namespace: null
        - description: Lay out the groups of a switch as a table
          name: spot_table
          namespace: null
      inventory:
        - description: The nodes of Kubernetes clusters' Auto Scaling groups
          name: asg
          namespace: null
    release_date: '2026-12-25'
