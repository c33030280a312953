---
- name: Check the version
  ansible.builtin.assert:
    that: __cloud_in_a_box_version is match('v\d+\.\d+\.\d+')
    fail_msg: Give the version of Kubernetes that the image holds, in full, as in -e kubernetes_version=v1.31.4.
    quiet: true

- name: Let Magnum ask Nova for soft policies
  ansible.builtin.import_tasks: magnum_conf.yml
  when: cloud_in_a_box_platform != 'none'
  tags: [magnum_conf]

- name: Build the cluster
  module_defaults:
    group/nodetide.autoscale.openstack:
      cloud: "{{ cloud_in_a_box_cloud or omit }}"
      region_name: "{{ cloud_in_a_box_region_name or omit }}"
  block:
    - name: Add what the cloud lacks
      ansible.builtin.import_tasks: prerequisites.yml

    - name: Create the cluster and check it
      ansible.builtin.import_tasks: cluster.yml
