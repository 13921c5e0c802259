site_name: unleak
use_directory_urls: false  # So that the site opens from a folder, with no server.
theme:
  name: readthedocs
  highlightjs: false
extra_css: [site.css]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Start: index.md
  - Guides:
      - guides/audit.md
      - guides/compare.md
      - guides/erase.md
      - guides/train.md
      - guides/ship.md
      - guides/python.md
      - guides/study.md
      - guides/cluster.md
      - guides/figures.md
      - guides/extending.md
      - guides/pytorch.md
  - Concepts:
      - concepts/glossary.md
      - concepts/audit.md
      - concepts/erasers.md
      - concepts/regularizers.md
      - concepts/orthogonal.md
      - concepts/privacy.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/settings.md
      - reference/inputs.md
      - reference/scores.md
      - reference/outputs.md
      - reference/exports.md
      - reference/cluster.md
      - reference/upkeep.md
      - reference/data.md
      - reference/studies.md
  - Results:
      - results/hiding.md
      - results/colombo.md
      - results/papers.md
      - results/audit.md
      - results/performance.md
  - For contributors:
      - architecture.md
