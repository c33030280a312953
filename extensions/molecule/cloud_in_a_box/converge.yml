---
- name: Converge
  ansible.builtin.import_playbook: nodetide.autoscale.cloud_in_a_box
  vars:
    folder: "{{ lookup('ansible.builtin.env', 'BOX_FOLDER') }}"
    unique: "{{ lookup('ansible.builtin.env', 'BOX_ID') }}"
    cloud: "{{ lookup('ansible.builtin.env', 'SANDBOX_CLOUD') or 'modern' }}"
    platform: kolla
    reconfigure: true
    kubernetes_version: v1.31.4
    image: "kube-{{ unique }}"
    image_file: "{{ folder }}/downloads/kube.qcow2"
    image_url: "{{ lookup('ansible.builtin.env', 'BOX_IMAGE_URL') }}"
    cloud_in_a_box_server_group_policy: soft-anti-affinity
    cloud_in_a_box_public_key_file: "{{ folder }}/key.pub"
    cloud_in_a_box_kubeconfig: "{{ folder }}/kubeconfig"
    cloud_in_a_box_network:
      name: "outside-{{ unique }}"
      physical_network: "{{ unique }}"
      cidr: 192.168.112.0/24
      gateway_ip: 192.168.112.10
      allocation_pool_start: 192.168.112.100
      allocation_pool_end: 192.168.112.200
