---
# A loop's label is printed as it is. A message would be printed as JSON, whose escapes spoil a fix for pasting.
- name: Show the findings, worst first
  ansible.builtin.assert:
    that: true
    quiet: true
  loop: "{{ findings_list }}"
  loop_control:
    label: "{{ item | nodetide.autoscale.finding_text }}"

- name: Sum up the findings
  vars:
    __findings_severities: "{{ findings_list | map(attribute='severity') }}"
    __findings_errors: "{{ findings_list | selectattr('severity', 'eq', 'error') | map(attribute='code') }}"
  ansible.builtin.debug:
    msg: >-
      Errors: {{ __findings_errors | length }}{{ ' (%s)' % __findings_errors | unique | join(', ') if __findings_errors else '' }}.
      Warnings: {{ __findings_severities | select('eq', 'warning') | length }}.
      Notes: {{ __findings_severities | select('eq', 'info') | length }}.
  failed_when: findings_fail_on_error | bool and __findings_errors | length > 0
