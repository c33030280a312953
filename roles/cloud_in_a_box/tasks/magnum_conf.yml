---
- name: Look for the deployment tool's configuration
  ansible.builtin.stat:
    path: "{{ item.sign }}"
    get_checksum: false
  loop: "{{ __cloud_in_a_box_platforms }}"
  loop_control:
    label: "{{ item.sign }}"
  when: cloud_in_a_box_platform in ['auto', item.name]
  become: "{{ cloud_in_a_box_become }}"
  register: __cloud_in_a_box_signs

- name: Set api_version, and apply it if asked
  vars:
    __cloud_in_a_box_looked: "{{ __cloud_in_a_box_signs.results | selectattr('stat', 'defined') }}"
    __cloud_in_a_box_found: "{{ __cloud_in_a_box_looked | selectattr('stat.exists') | map(attribute='item') }}"
    __cloud_in_a_box_command: "{{ cloud_in_a_box_reconfigure_command or __cloud_in_a_box_found[0].command }}"
  block:
    - name: Require the deployment host
      ansible.builtin.assert:
        that: __cloud_in_a_box_found | length > 0
        fail_msg: >-
          This host has no {{ __cloud_in_a_box_looked | map(attribute='item.sign') | join(' and no ') }}.
          Run this on the deployment host, or set platform to none to leave magnum.conf alone.
        quiet: true

    - name: Write the overlay of magnum.conf
      nodetide.autoscale.magnum_config_overlay:
        path: "{{ __cloud_in_a_box_found[0].overlay }}"
      become: "{{ cloud_in_a_box_become }}"
      register: cloud_in_a_box_overlay

    # Not a handler: the cluster needs it now, and flushing would run the play's other handlers early.
    - name: Reconfigure Magnum  # noqa: no-handler
      when: cloud_in_a_box_overlay is changed and cloud_in_a_box_reconfigure | bool
      block:
        - name: Run the reconfigure command
          ansible.builtin.command:
            cmd: "{{ __cloud_in_a_box_command }}"
          changed_when: true
      rescue:
        - name: Say that the next run will not try again
          ansible.builtin.fail:
            msg: >-
              The overlay is written, but the reconfigure command failed. The next run finds the overlay unchanged and
              does not repeat it, so run it yourself: {{ __cloud_in_a_box_command }}

    - name: Say how to apply the overlay  # noqa: no-handler
      ansible.builtin.debug:
        msg: "Magnum reads {{ cloud_in_a_box_overlay.path }} only after you run: {{ __cloud_in_a_box_command }}"
      when: cloud_in_a_box_overlay is changed and not cloud_in_a_box_reconfigure | bool
