---
# A module runs in its playbook's folder, where openstacksdk would not find the files in the caller's.
__openstack_environment:
  OS_CLIENT_CONFIG_FILE: "{{ __openstack_clouds | select | map('realpath') | first | default('') }}"
  OS_CLIENT_SECURE_FILE: "{{ __openstack_secure | select | map('realpath') | first | default('') }}"
__openstack_clouds: "{{ [lookup('ansible.builtin.env', 'OS_CLIENT_CONFIG_FILE')] + ['clouds.yaml', 'clouds.yml'] | select('file') | list }}"
__openstack_secure: "{{ [lookup('ansible.builtin.env', 'OS_CLIENT_SECURE_FILE')] + ['secure.yaml', 'secure.yml'] | select('file') | list }}"
