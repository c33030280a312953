---
__cloud_in_a_box_kolla_path: "{{ cloud_in_a_box_kolla_path or lookup('ansible.builtin.env', 'KOLLA_CONFIG_PATH') or '/etc/kolla' }}"
# OSISM comes first, since its hosts have /etc/kolla too.
__cloud_in_a_box_platforms:
  - name: osism
    path: "{{ cloud_in_a_box_osism_path }}"
    sign: "{{ cloud_in_a_box_osism_path }}/environments/kolla"
    overlay: "{{ cloud_in_a_box_osism_path }}/environments/kolla/files/overlays/magnum.conf"
    command: osism apply -a reconfigure magnum
  - name: kolla
    path: "{{ __cloud_in_a_box_kolla_path }}"
    sign: "{{ __cloud_in_a_box_kolla_path }}/globals.yml"
    overlay: "{{ __cloud_in_a_box_kolla_path }}/config/magnum.conf"
    command: >-
      kolla-ansible reconfigure --configdir {{ __cloud_in_a_box_kolla_path | quote }} --tags magnum
      {{- ' --inventory ' ~ cloud_in_a_box_kolla_inventory | expanduser | quote if cloud_in_a_box_kolla_inventory else '' }}
# Empty with the platform none, and where the tag magnum_conf is skipped.
__cloud_in_a_box_looked: "{{ __cloud_in_a_box_signs.results | default([]) | selectattr('stat', 'defined') }}"
__cloud_in_a_box_found: "{{ __cloud_in_a_box_looked | selectattr('stat.exists') | map(attribute='item') | first | default({}) }}"
# With the tag magnum_conf alone, there has been no preflight.
__cloud_in_a_box_steps: "{{ cloud_in_a_box_preflight.magnum_steps | default([]) }}"

__cloud_in_a_box_name: "{{ cloud_in_a_box_cluster_name | trim }}"
__cloud_in_a_box_version: "v{{ cloud_in_a_box_kubernetes_version | string | trim | lower | regex_replace('^v', '') }}"
__cloud_in_a_box_image: "{{ cloud_in_a_box_image or cloud_in_a_box_os_distro ~ '-kube-' ~ __cloud_in_a_box_version }}"
__cloud_in_a_box_downloads: ~/.cache/nodetide
__cloud_in_a_box_image_file: >-
  {{ cloud_in_a_box_image_file or (__cloud_in_a_box_downloads ~ '/' ~ __cloud_in_a_box_image | basename ~ '.img' if cloud_in_a_box_image_url else '') }}
__cloud_in_a_box_image_settings:
  name: "{{ __cloud_in_a_box_image }}"
  file: "{{ __cloud_in_a_box_image_file }}"
  os_distro: "{{ cloud_in_a_box_os_distro }}"
  properties:
    kube_version: "{{ __cloud_in_a_box_version }}"
__cloud_in_a_box_flavors: ["{{ cloud_in_a_box_master_flavor }}", "{{ cloud_in_a_box_worker_flavor }}"]
__cloud_in_a_box_keypair: "{{ cloud_in_a_box_keypair or __cloud_in_a_box_name }}"
__cloud_in_a_box_key_file: >-
  {{ cloud_in_a_box_public_key_file or ['~/.ssh/id_ed25519.pub', '~/.ssh/id_rsa.pub'] | map('expanduser') | select('file') | first | default('') }}
__cloud_in_a_box_keypair_settings:
  name: "{{ __cloud_in_a_box_keypair }}"
  public_key: "{{ lookup('ansible.builtin.file', __cloud_in_a_box_key_file | expanduser) if __cloud_in_a_box_key_file else '' }}"
__cloud_in_a_box_template: "{{ __cloud_in_a_box_name }}-{{ __cloud_in_a_box_version }}"
__cloud_in_a_box_labels: "{{ __cloud_in_a_box_own_labels | combine(cloud_in_a_box_labels) }}"
__cloud_in_a_box_own_labels:
  kube_tag: "{{ __cloud_in_a_box_version }}"
  server_group_policies: "{{ cloud_in_a_box_server_group_policy }}"
__cloud_in_a_box_kubeconfig: "{{ (cloud_in_a_box_kubeconfig or '~/.kube/' ~ __cloud_in_a_box_name ~ '.yaml') | expanduser }}"
# What Magnum reads as true in a label.
__cloud_in_a_box_true: ["1", "t", "true", "on", "y", "yes"]
