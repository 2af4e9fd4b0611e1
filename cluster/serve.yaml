# For `serve deploy`. It does not start unless Ray's processes have FGRAY_API_KEY in their environment.
http_options:
  host: 0.0.0.0
  port: 8000
logging_config:
  enable_access_log: false
applications:
  - name: fgray
    import_path: fgray.serving.application:build
    args:
      work: s3://my-bucket/work
      replicas: 8
      cpus: 4
      gpus: 0
