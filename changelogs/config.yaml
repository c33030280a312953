---
title: nodetide.autoscale
changes_file: changelog.yaml
changes_format: combined
notesdir: fragments
keep_fragments: false
