image:
  # Required. See "Containers" in docs/deploying.md.
  repository: ""
  # The chart's appVersion by default.
  tag: ""
  pullSecrets: []

# Required. A Secret whose keys become settings: DATABASE_URL, REDIS_URL, PODPATH_ADMIN_KEY, PODPATH_ENCRYPTION_KEYS.
existingSecret: ""

# Other settings from docs/settings.md, such as PODPATH_ALLOW_PRIVATE_WEBHOOKS: "true".
env: {}

api:
  replicas: 2
  autoscaling:
    enabled: false
    maxReplicas: 8
    cpuPercent: 70
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 1Gi }

worker:
  replicas: 2
  autoscaling:
    enabled: false
    maxReplicas: 8
    cpuPercent: 70
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 2Gi }

ingress:
  # With a host there is an Ingress, and links point at it.
  host: ""
  className: ""
  # Reports reach 8 MiB, which is above some controllers' default limit.
  annotations: {}
  # The Secret with the certificate. By default RELEASE-tls, which cert-manager fills in given its annotation.
  tlsSecret: ""

nodeSelector: {}
tolerations: []
