---
minor_changes:
  - spot_watch - where a group's nodes are Ready within the two-minute notice, it returns to spot sooner after a shortage.
  - spot_backtest_info - the option ``boot_minutes`` sets the time from launch to Ready.
