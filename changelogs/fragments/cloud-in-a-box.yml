---
minor_changes:
  - cloud_in_a_box - a preflight names all that is missing before the first write, and stops the run on an error, such as a
    quota below the cluster's maximum.
  - cloud_in_a_box - ``install_magnum`` deploys Magnum on OSISM and Kolla. Without it, the steps are printed.
  - cloud_in_a_box - the state ``absent`` removes what the role has made. What release 0.1.0 made has no mark, and is kept.
  - magnum_config_overlay - the option and return value ``applied`` record that Magnum has the overlay.
  - magnum_prerequisites - names all faults at once. With ``made_for``, it marks what it creates.
bugfixes:
  - cloud_in_a_box - ``reconfigure`` also applies an overlay that an earlier run wrote, or whose command failed.
