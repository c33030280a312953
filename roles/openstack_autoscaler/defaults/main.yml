---
openstack_autoscaler_cloud: ""
openstack_autoscaler_region_name: ""
openstack_autoscaler_cluster_namespace: ""
openstack_autoscaler_kubernetes: {}
openstack_autoscaler_node_groups: []
openstack_autoscaler_name: ""
openstack_autoscaler_namespace: ""
openstack_autoscaler_options: {}
openstack_autoscaler_fail_on_error: false
