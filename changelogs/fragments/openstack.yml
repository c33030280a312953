---
major_changes:
  - OpenStack - add ``nova_server_group``, the ``magnum_*`` modules, ``openstack_doctor_info``, the providers ``magnum``
    and ``clusterapi`` of ``cluster_autoscaler``, and the roles and playbooks ``openstack_autoscaler`` and
    ``cloud_in_a_box``.
