# The manual as a site. With the docs extra installed, `mkdocs serve` shows it.
site_name: bbw-gym
site_description: Gymnasium bandit worlds, and one agent that does well in easy and hostile ones alike

nav:
  - Home: index.md
  - best-of-both-worlds.md
  - Tutorials:
      - For researchers: tutorials/researcher.md
      - For users of RL libraries: tutorials/rl.md
      - For teachers: tutorials/teacher.md
      - For a live test: tutorials/live-test.md
  - Worlds and agents:
      - worlds.md
      - schedules.md
      - sets-and-mdps.md
      - own-data.md
      - agents.md
      - blackbox.md
      - guarantee.md
      - compiled.md
  - experiments.md
  - rl-tooling.md
  - Live decisions:
      - live.md
      - durable.md
      - logs.md
      - readout.md
  - Teaching:
      - repository/examples/labs/README.md
      - repository/examples/labs/1_explore_or_exploit.md
      - repository/examples/labs/2_the_world_fights_back.md
      - repository/examples/labs/3_best_of_both_worlds.md
      - repository/examples/labs/4_structure.md
      - repository/examples/labs/5_deep_rl_meets_bandits.md
      - repository/examples/labs/6_corrupted_rewards_in_an_mdp.md
      - grading.md
  - Measurements:
      - results.md
      - leaderboard.md
  - API and commands:
      - reference/commands.md
      - reference/worlds.md
      - reference/schedules.md
      - reference/agents.md
      - reference/playing.md
      - reference/experiments.md
      - reference/rl-tooling.md
      - reference/extending.md
  - glossary.md
  - references.md
  - The project:
      - contributing.md
      - repository/CHANGELOG.md

theme:
  name: material
  font: false  # the site loads nothing from other hosts
  features: [content.code.copy, navigation.footer, navigation.top, search.highlight, toc.follow]
  palette:
    primary: blue grey
    accent: indigo
extra_css: [site.css]
extra_javascript: [search.js]

hooks:
  - docs/hooks/reference.py
  - docs/hooks/repository.py
  - docs/hooks/formulas.py
  - docs/hooks/layout.py
  - docs/hooks/search.py
exclude_docs: |
  *.py
  __pycache__/
watch: [README.md, bbw_gym, agents, examples]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - admonition
  - tables
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # as GitHub does
  - pymdownx.arithmatex: {generic: true, inline_syntax: [dollar], block_syntax: [dollar]}
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search:
      separator: '[\s\-.,:=()\[\]"`/]+'
      fields:
        title: {boost: 8}  # at the default of 1000, one word of a title beats the whole question
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            extensions: [docs/hooks/docstrings.py]
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            line_length: 80
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
