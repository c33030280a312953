---
findings_fail_on_error: true
