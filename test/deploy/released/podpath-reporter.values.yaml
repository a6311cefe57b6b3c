# The podpath service, at an address that every node can reach.
url: ""
# The token that `podpath clusters add` printed, or the name of a Secret that holds it. Give one of the two.
token: ""
existingSecret: ""
existingSecretKey: token

image:
  # Where you pushed infra/docker/reporter.Dockerfile. A released chart has this filled in.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A private certificate authority of the service or the proxy, as PEM: --set-file ca=ca.pem
ca: ""
proxy:
  # For example http://proxy.example.com:3128. With a password, set HTTPS_PROXY from a Secret in `extraEnv`.
  url: ""
  noProxy: ""
# More environment for the node and cluster reporters.
extraEnv: []

probes:
  # TCP and UDP, on every node's own addresses.
  hostPort: 9787
  # TCP and UDP, in the probe pods.
  podPort: 9788
  # If any are given, a planned address outside these ranges is refused.
  cidrs: []
  # Kinds not to send, such as [tunnel, pod-icmp].
  skip: []
  # HOST:PORT that pods should reach outside the cluster. Default: the host and port of `url`.
  egressTarget: ""
  # A name that the cluster's DNS must ask its upstream for. Default: the host of `url`.
  upstreamName: ""
  # HOST:PORT of a load balancer to connect to. Default: none.
  loadBalancer: ""
  # Default: taken from the probe pod's search list.
  clusterDomain: ""

# The Service over all probe pods. ClusterIP opens no node port, and leaves out the `nodeport` probe.
service:
  type: NodePort
  # Default: any free one.
  nodePort: null

# Keeps the probes working in a namespace that denies by default.
networkPolicy:
  enabled: true

# These three place the node reporter and the probe, which belong together.
nodeSelector: {}
tolerations:
  - operator: Exists
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - { key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate] }
            - { key: type, operator: NotIn, values: [virtual-kubelet] }
maxUnavailable: 10%

# Default: a class of the chart's own, which outlasts applications under pressure but never evicts one.
priorityClassName: ""
podAnnotations: {}
podLabels: {}
# Where SELinux enforces, host folders need { type: spc_t }.
seLinuxOptions: {}

node:
  # False drops NET_ADMIN and NET_RAW. iptables, nftables, ipsets, IPVS and WireGuard are then "not collected".
  netAdmin: true
  # The host's folder that the node reporter and the probe share.
  runDir: /run/podpath
  # Mounted read-only, and made if they are missing. An empty value leaves one out.
  hostPaths:
    cni: /etc/cni/net.d
    k3sCni: /var/lib/rancher/k3s/agent/etc/cni/net.d
    flannel: /run/flannel
    osRelease: /etc/os-release
  # The limit leaves room to read the rules of 10,000 services. A CPU limit would show up as network latency.
  resources:
    requests: { cpu: 15m, memory: 32Mi }
    limits: { memory: 384Mi }

probe:
  resources:
    requests: { cpu: 10m, memory: 24Mi }
    limits: { memory: 96Mi }

cluster:
  # An address of the API server that is not the `kubernetes` Service, for when that fails.
  apiUrl: ""
  nodeSelector: {}
  tolerations:
    - { operator: Exists, effect: NoSchedule }
    - { key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 30 }
    - { key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30 }
  resources:
    requests: { cpu: 20m, memory: 128Mi }
    limits: { memory: 768Mi }

# A HostProcess reporter and a probe on Windows nodes. Needs Kubernetes 1.26 and containerd 1.7.
windows:
  enabled: false
  # Default: the Linux image's tag, followed by -windows-ltsc2022.
  imageTag: ""
  runDir: C:\ProgramData\podpath
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 512Mi }
