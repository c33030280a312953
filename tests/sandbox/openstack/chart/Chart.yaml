# Stands in for capi-helm's chart openstack-cluster, which no package index has.
apiVersion: v2
name: openstack-cluster
version: 0.10.1
