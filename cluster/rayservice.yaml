# For KubeRay 1.6 or later. The secret `fgray` holds FGRAY_API_KEY and the store's credentials: docs/clusters.md.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: fgray
spec:
  serveConfigV2: |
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
  rayClusterConfig:
    rayVersion: 2.61.0
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          containers:
            - name: head
              image: &image registry.example/fgray:0.1.0
              envFrom: &secrets [{secretRef: {name: fgray}}]
              resources:
                limits: {cpu: "4", memory: 16Gi}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 8
        template:
          spec:
            containers:
              - name: worker
                image: *image
                envFrom: *secrets
                resources:
                  limits: {cpu: "8", memory: 32Gi}
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        template:
          spec:
            containers:
              - name: worker
                image: *image
                envFrom: *secrets
                resources:
                  limits: {cpu: "8", memory: 48Gi, nvidia.com/gpu: "1"}
