---
argument_specs:
  main:
    short_description: Print a doctor's findings for a person, and fail on an error
    options:
      findings_list:
        description: The C(findings) that a doctor module returned.
        type: list
        elements: dict
        required: true
      findings_fail_on_error:
        description: Whether a finding of severity V(error) fails the play.
        type: bool
        default: true
