# An autoscaling cluster on AWS, for `ray up`. Set the image and the two instance profiles: docs/clusters.md.
cluster_name: fgray
auth_mode: token
max_workers: 12
idle_timeout_minutes: 10

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false
auth:
  ssh_user: ubuntu

docker:
  image: registry.example/fgray:0.1.0
  container_name: fgray

# Storage is shared through S3, which the instance profiles open. Each disk holds its node's cache of it.
head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m7a.2xlarge
      IamInstanceProfile: {Name: fgray-head}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 300, VolumeType: gp3}
  cpu:
    min_workers: 1
    max_workers: 8
    resources: {CPU: 16}
    node_config:
      InstanceType: m7a.4xlarge
      IamInstanceProfile: {Name: fgray-worker}
      BlockDeviceMappings: *disk
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g6e.2xlarge
      IamInstanceProfile: {Name: fgray-worker}
      BlockDeviceMappings: *disk

# The image has everything.
setup_commands: []
head_setup_commands: []

# Ray's token guards the cluster, and this key guards the server. The dashboard stays on the head's loopback.
file_mounts:
  ~/api-key: ~/.config/fgray/api-key
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; FGRAY_API_KEY=$(cat ~/api-key)
    ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; FGRAY_API_KEY=$(cat ~/api-key) ray start --address=$RAY_HEAD_IP:6379
