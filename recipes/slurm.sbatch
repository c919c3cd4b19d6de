#!/bin/bash
# All the GPUs of one node. After pre-emption or the time limit, the same job resumes.
#   sbatch recipes/slurm.sbatch cohort.csv --target died --out runs/cohort
#SBATCH --job-name=gputune
#SBATCH --nodes=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --mem=64G
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:TERM@60

exec gputune tune "$@" --device cuda
