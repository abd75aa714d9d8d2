# `args` names the folders that hold a treegen.toml; by default, the repository's root.
- id: treegen-check
  name: treegen check
  description: Fail if a file that treegen.toml lists is stale, edited or missing.
  entry: treegen check
  language: python
  pass_filenames: false
  always_run: true
