---
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9  # ansible-builder's scripts need dnf
dependencies:
  python_interpreter:
    package_system: python3.11
    python_path: /usr/bin/python3.11
  ansible_core:
    package_pip: ansible-core>=2.18
  ansible_runner:
    package_pip: ansible-runner>=2.4
  galaxy: collections/requirements.yml
additional_build_steps:
  prepend_galaxy:
    - RUN $PKGMGR install -y git-core  # for a collection that comes from a Git repository
