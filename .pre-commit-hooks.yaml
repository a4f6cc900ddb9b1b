- id: git-unit-check
  name: git unit check
  description: Fails on broken configuration, and on pinned fields that were given their upstream's value.
  entry: git-unit check --pre-commit --quiet
  language: rust
  require_serial: true
  always_run: true
  stages: [pre-commit, pre-merge-commit]
  minimum_pre_commit_version: 3.2.0
- id: git-unit-rebuild
  name: git unit rebuild
  description: Refreshes the MutationSources of the units that changed.
  entry: sh -c 'git-unit rebuild --changed --quiet || true'
  language: rust
  pass_filenames: false
  always_run: true
  stages: [post-commit, post-merge, post-checkout, post-rewrite]
  minimum_pre_commit_version: 3.2.0
