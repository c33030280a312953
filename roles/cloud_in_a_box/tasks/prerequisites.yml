---
- name: Fetch the image
  when: cloud_in_a_box_image_url | length > 0
  block:
    - name: Make the folder for the image
      ansible.builtin.file:
        path: "{{ __cloud_in_a_box_image_file | expanduser | realpath | dirname }}"
        state: directory
        mode: u+rwx
      register: __cloud_in_a_box_folder

    - name: Download the image
      ansible.builtin.get_url:
        url: "{{ cloud_in_a_box_image_url }}"
        dest: "{{ __cloud_in_a_box_image_file }}"
        checksum: "{{ cloud_in_a_box_image_checksum or omit }}"
        mode: "0644"
      when: not (ansible_check_mode and __cloud_in_a_box_folder is changed)

- name: Add the image, flavors, network and key pair
  nodetide.autoscale.magnum_prerequisites:
    image:
      name: "{{ __cloud_in_a_box_image }}"
      file: "{{ __cloud_in_a_box_image_file or omit }}"
      os_distro: "{{ cloud_in_a_box_os_distro }}"
      properties:
        kube_version: "{{ __cloud_in_a_box_version }}"
    flavors:
      - "{{ cloud_in_a_box_master_flavor }}"
      - "{{ cloud_in_a_box_worker_flavor }}"
    network: "{{ cloud_in_a_box_network }}"
    keypair:
      name: "{{ __cloud_in_a_box_keypair }}"
      public_key: "{{ lookup('ansible.builtin.file', __cloud_in_a_box_key_file | expanduser) if __cloud_in_a_box_key_file else omit }}"
  register: cloud_in_a_box_prerequisites
