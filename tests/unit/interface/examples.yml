---
# Each YAML and shell example of README.md and docs/, under the test that runs it or the reason why none does.
# An entry is a page with a text that its example has, or a pattern for the start of a command on any page.
tests/installation/test_manual.py::test_the_commands_for_aws:
  - ansible-playbook nodetide.autoscale.aws_autoscaler -e cluster_name
  - ansible-playbook nodetide.autoscale.doctor -e cluster_name
  - ansible-playbook nodetide.autoscale.switch -e cluster_name
  - ansible-playbook nodetide.autoscale.watch -e cluster_name
  - ansible-playbook nodetide.autoscale.savings -e cluster_name
  - ansible-inventory -i prod.asg.yml
  - ansible-doc
  - curl \$SANDBOX_URL/
tests/installation/test_manual.py::test_the_commands_on_openstack:
  - ansible-playbook nodetide.autoscale.openstack_autoscaler -e cloud=mycloud
  - ansible-playbook nodetide.autoscale.doctor -e cloud=mycloud
tests/integration/aws_autoscaler/test_guide.py::test_the_modules_example_gives_manifests_that_work_with_the_policy_shown:
  - docs/aws-autoscaler.md: "nodetide.autoscale.asg_tags:"
tests/integration/aws_autoscaler/test_playbooks.py::test_pod_identity_on_eks_after_a_check_run_that_writes_nothing:
  - docs/aws-autoscaler.md: "node_templates:"
tests/integration/inventory/test_asg.py::test_the_documented_file_groups_hosts_with_two_calls:
  - docs/inventory.md: "keyed_groups:"
tests/integration/inventory/test_asg.py::test_the_cache_serves_its_own_scope_until_it_is_flushed:
  - docs/inventory.md: "cache: true"
tests/integration/manual/test_tasks.py::test_the_tasks_of_the_backtest:
  - docs/backtest.md: "- name:"
tests/integration/manual/test_tasks.py::test_the_tasks_of_the_switch_and_the_queue:
  - docs/interruptions.md: "- name:"
  - docs/switching.md: "- name:"
tests/integration/openstack/test_roles.py::test_cloud_in_a_box_in_check_mode_from_an_empty_cloud:
  - docs/cloud-in-a-box.md: "cloud_in_a_box_network:"
tests/integration/openstack/test_roles.py::test_the_guides_tasks_run:
  - docs/openstack.md: "- name:"
tests/integration/sandbox/test_running.py::test_the_documented_example_works:
  - docs/sandbox.md: "<<'END'"
tests/integration/savings/test_savings.py::test_the_documented_tasks:
  - docs/savings.md: "nodetide.autoscale.spot_savings_info:"
tests/integration/unattended/check_rulebook.py::test_a_notice_is_handled_while_another_ones_drain_is_stuck:
  - docs/awx.md: "queue:"
tests/integration/unattended/test_awx_setup.py::test_setup_a_second_run_and_removal:
  - docs/awx.md: "project_url:"
tests/integration/unattended/test_cronjob.py::test_the_role:
  - docs/cronjob.md: "roles:"
Tests run the same command, with their own paths and values:
  - pip install
  - ansible-galaxy collection (build|install) (?!awx)
  - ansible-playbook nodetide.autoscale.(awx_setup|cloud_in_a_box)
  - ansible-rulebook
  - echo localhost
  - export (CONTROLLER_HOST|KUBECONFIG)=
  - tests/sandbox/run
It is made from the rights that the tests' runner has:
  - docs/permissions.md: "kind: ClusterRole"
It runs the tests, the demo or a benchmark:
  - make\b
  - python -m tests\.
It needs a container engine, a registry, a running container or a real node:
  - ansible-builder build
  - ansible-galaxy collection install awx.awx
  - ansible -i prod.asg.yml
  - podman
  - kubectl -n kube-system (logs|create job)
