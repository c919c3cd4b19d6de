# conda env create -f environment.yml
# RAPIDS is not on conda-forge, so pip brings it. Use cuda12 for an older driver, or no CUDA extra without a GPU.
name: gputune
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - -e .[cuda13,search]
