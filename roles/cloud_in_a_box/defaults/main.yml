---
cloud_in_a_box_state: present
cloud_in_a_box_cloud: ""
cloud_in_a_box_region_name: ""
cloud_in_a_box_platform: auto
cloud_in_a_box_osism_path: /opt/configuration
cloud_in_a_box_kolla_path: ""
cloud_in_a_box_kolla_inventory: ""
cloud_in_a_box_reconfigure: false
cloud_in_a_box_reconfigure_command: ""
cloud_in_a_box_install_magnum: false
cloud_in_a_box_management_kubeconfig: ""
cloud_in_a_box_become: false
cloud_in_a_box_cluster_name: box
cloud_in_a_box_kubernetes_version: ""
cloud_in_a_box_image: ""
cloud_in_a_box_image_file: ""
cloud_in_a_box_image_url: ""
cloud_in_a_box_image_checksum: ""
cloud_in_a_box_os_distro: ubuntu
cloud_in_a_box_master_flavor: {name: k8s.master, vcpus: 2, ram: 4096, disk: 20}
cloud_in_a_box_worker_flavor: {name: k8s.worker, vcpus: 2, ram: 4096, disk: 20}
cloud_in_a_box_network: {name: public}
cloud_in_a_box_keypair: ""
cloud_in_a_box_public_key_file: ""
cloud_in_a_box_dns_nameserver: ""
cloud_in_a_box_server_group_policy: affinity
cloud_in_a_box_load_balancer: false
cloud_in_a_box_labels: {}
cloud_in_a_box_node_group: pool
cloud_in_a_box_min_size: 1
cloud_in_a_box_max_size: 3
cloud_in_a_box_kubeconfig: ""
cloud_in_a_box_kubernetes: {}
cloud_in_a_box_timeout: 3600
