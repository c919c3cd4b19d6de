# From the repository's root:
#   docker build -f recipes/Dockerfile -t gputune .
#   docker run --rm --gpus all --user "$(id -u)" -v "$PWD:/data" gputune tune cohort.csv --target y --device cuda
# The wheels bring CUDA, so the host needs only the driver and NVIDIA's container toolkit.
FROM python:3.12-slim

# cuda12 suits drivers older than 580.
ARG EXTRA=cuda13
COPY pyproject.toml setup.py README.md /src/
COPY gputune /src/gputune
COPY kernels /src/kernels
RUN pip install --no-cache-dir "/src[${EXTRA}]" && rm -rf /src

# CuPy and Matplotlib keep caches there, whoever the user is.
ENV HOME=/tmp
WORKDIR /data
ENTRYPOINT ["gputune"]
CMD ["doctor"]
