site_name: growelm
site_description: Extreme learning machines for tabular data
site_dir: build/site
strict: true
use_directory_urls: false # so that the pages also open as files
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # the site loads nothing from other hosts
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: teal
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: teal
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

hooks: [docs/site_hooks.py]
plugins:
  - search:
      separator: '[\s\-,:!=\[\]()"`/]+|\.(?!\d)' # finds max_bytes in "f(max_bytes=2048)"
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false # read the source, so that the core need not be compiled
            docstring_style: numpy
            docstring_section_style: list
            extensions: [docs/site_hooks.py]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_overloads: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Start:
      - Overview: index.md
      - getting-started.md
      - choosing.md
      - other-libraries.md
      - examples.md
  - Recipes:
      - recipes/prices-and-counts.md
      - recipes/words.md
      - recipes/later-dates.md
      - recipes/rare-classes.md
      - recipes/small-chip.md
      - recipes/large-data.md
      - recipes/validation.md
      - recipes/intervals-and-explanations.md
      - recipes/save-and-export.md
  - Reference:
      - API reference: reference.md
      - columns.md
      - privacy.md
      - File format: file-format.md
      - compatibility.md
      - changelog.md
  - Methods:
      - algorithms.md
      - architecture.md
      - development.md
  - Measurements:
      - accuracy.md
      - benchmarks.md
      - papers.md
