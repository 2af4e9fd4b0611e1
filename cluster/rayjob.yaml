# For KubeRay 1.6 or later. The secret `fgray` holds the store's credentials: docs/clusters.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: fgray-run
spec:
  entrypoint: python /opt/fgray/jobs/run.py s3://my-bucket/news --out s3://my-bucket/work --recipe gpu
  runtimeEnvYAML: |
    env_vars:
      FGRAY_GPUS: "4"
  shutdownAfterJobFinishes: true
  backoffLimit: 2  # a new try resumes from the bucket
  rayClusterSpec:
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
