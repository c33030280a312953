minor_changes:
  - spot_types_info - lists the instance types that can stand in for a given one on spot, with their prices, and says why a near miss was left out.
