# From the root of a clone: docker build -f cluster/Dockerfile -t fgray .
FROM python:3.11-slim-bookworm

# `ray up` needs rsync and ssh, and KubeRay's probes need wget. Triton compiles with gcc.
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ openssh-client procps rsync wget \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md LICENSE /opt/fgray/
COPY fgray /opt/fgray/fgray
COPY jobs /opt/fgray/jobs
WORKDIR /opt/fgray
# The autoscaler needs boto3 on AWS.
RUN pip install --no-cache-dir --constraint constraints.txt . boto3

RUN useradd --create-home ray
USER ray
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled:// HF_HUB_DISABLE_TELEMETRY=1
