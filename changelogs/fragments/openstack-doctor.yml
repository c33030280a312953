---
minor_changes:
  - openstack_doctor_info - follows a scale-up through Cluster API's MachineDeployments and Machines, and checks the limits of
    Neutron, Cinder, Octavia and Placement that a new node uses. It returns ``node_groups``.
  - openstack_autoscaler - takes a cluster's only MachineDeployment by default, warns of a maximum below its replicas, and
    ends with the doctor's findings.
bugfixes:
  - openstack_doctor_info - with ``cluster_name``, other clusters and their autoscalers are no longer judged.
  - openstack_doctor_info - an autoscaler in a management cluster is judged by the cluster that it scales, and the label that
    its pod waits for is named.
  - cluster_autoscaler - in a management cluster, the image goes with the version of the cluster that it scales.
