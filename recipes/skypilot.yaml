# A run on spot GPUs. SkyPilot starts it again on another node when one is taken away, and it resumes.
# From the repository's root, with cohort.csv in a private bucket:
#   sky jobs launch recipes/skypilot.yaml --env BUCKET=s3://your-bucket --env TARGET=died
name: gputune

resources:
  accelerators: L4:1
  use_spot: true

envs:
  BUCKET:
  TARGET:

workdir: .

file_mounts:
  /store:
    source: ${BUCKET}
    mode: MOUNT

setup: |
  pip install uv
  uv venv --python 3.12 ~/env
  uv pip install --python ~/env '.[cuda12]'

run: |
  export PATH="$HOME/env/bin:$PATH"
  bash recipes/spot.sh /store/run "$HOME/run" /store/cohort.csv --target "$TARGET" --device cuda
