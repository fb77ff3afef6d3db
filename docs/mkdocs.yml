# tools/manual.py gathers the pages and supplies docs_dir.
site_name: stanrvm
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [".."]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            inherited_members: true
            members_order: source
            filters: ["!^_"]
            docstring_options:
              warn_missing_types: false
nav:
  - README.md
  - Walkthroughs:
      - vignettes/getting-started.md
      - vignettes/rare-class.md
      - vignettes/regression.md
      - vignettes/many-classes.md
      - vignettes/groups.md
      - vignettes/lifetimes.md
      - vignettes/the-papers.md
  - Using it:
      - docs/formulas.md
      - docs/model.md
      - docs/results.md
      - docs/files.md
      - docs/setup.md
      - docs/promises.md
      - docs/reference.md
      - CHANGELOG.md
  - Benchmarks:
      - docs/benchmarks.md
      - docs/benchmark-method.md
  - Working on it:
      - docs/contributing.md
      - stan/README.md
      - stanrvm/datasets/CREDITS.md
