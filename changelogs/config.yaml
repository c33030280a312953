---
title: nodetide.autoscale
changes_file: changelog.yaml
changes_format: combined
notesdir: fragments
keep_fragments: false
changelog_nice_yaml: true
output:
  - file: CHANGELOG.md
    format: md
vcs: auto
