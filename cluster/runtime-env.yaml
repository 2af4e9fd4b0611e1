# For `ray job submit`, from the root of a clone. The nodes have the dependencies, and the job brings fgray itself.
working_dir: .
excludes: [/.git, /benchmarks, /docs, /tests]
env_vars:
  PYTHONUNBUFFERED: "1"
  HF_HUB_DISABLE_TELEMETRY: "1"
  # A job first waits for the autoscaler to start so many, and then uses all that the cluster has.
  FGRAY_CPUS: "1"
  FGRAY_GPUS: "0"
