---
- name: Look for clouds.yaml in the caller's folder
  ansible.builtin.include_vars: openstack.yml

- name: Examine OpenStack and cluster-autoscaler
  nodetide.autoscale.openstack_doctor_info:
    cloud: "{{ cloud | default(omit, true) }}"
    region_name: "{{ region_name | default(region | default(omit, true), true) }}"
    cluster_name: "{{ cluster_name | default(omit, true) }}"
    cluster_namespace: "{{ cluster_namespace | default(omit, true) }}"
    compute_hosts: "{{ compute_hosts | default(omit, true) }}"
    kubernetes: "{{ kubernetes | default(omit, true) }}"
  environment: "{{ __openstack_environment }}"
  register: doctor_result
