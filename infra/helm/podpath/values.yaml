image:
  # Required. See "Containers" in docs/deploying.md.
  repository: ""
  # The chart's appVersion by default.
  tag: ""
  # sha256:…, which is then used in place of the tag.
  digest: ""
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

# On every object and pod.
commonLabels: {}
podAnnotations: {}

# For the API and the workers. For a database's CA, mount it, and name the file in env.NODE_EXTRA_CA_CERTS.
extraVolumes: []
extraVolumeMounts: []

# podpath never calls the Kubernetes API, so the account has no rights and its token is not mounted.
serviceAccount:
  # True makes an account, with these annotations. It lacks any pull secret or workload identity of `default`.
  create: false
  # Default: the release's name, or `default` without `create`.
  name: ""
  annotations: {}

# Has the Prometheus Operator scrape every pod. existingSecret must then hold PODPATH_OPERATOR_KEY.
serviceMonitor:
  enabled: false
  interval: 30s
  # Those by which your Prometheus selects ServiceMonitors and PrometheusRules.
  labels: {}
  # Example rules about the service itself: templates/alerts.yaml.
  alerts: true
