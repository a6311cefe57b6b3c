# The podpath service, at an address that every node can reach.
url: ""
# The token that `podpath clusters add` printed, or the name of a Secret that holds it. Give one of the two.
token: ""
existingSecret: ""
existingSecretKey: token

# One of aks, eks, gke, k3s, openshift, rke2 and other. Default: what the API server's version and groups show.
# Set it for AKS, and wherever the chart is rendered away from the cluster, as by `helm template`.
distribution: ""

image:
  # Where you pushed infra/docker/reporter.Dockerfile. A released chart has this filled in.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  # sha256:…, which is then used in place of the tag.
  digest: ""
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
# More volumes for the node and cluster reporters on Linux.
extraVolumes: []
extraVolumeMounts: []

serviceAccount:
  create: true
  # The cluster reporter's, which the chart lets read the cluster. Default: podpath-cluster.
  name: ""
  # The node reporter's and the probe's, which mount no token. Default: `default`.
  # On OpenShift it is podpath-node, and must be named if `create` is false.
  daemonSetName: ""
  annotations: {}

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
  # Up to 20 targets of your own that pods must reach. Each has a name, and one of tcp, dns and http:
  #   - { name: orders-db, tcp: "orders.example.com:5432" }
  #   - { name: vault, dns: vault.example.com }
  #   - { name: registry, http: "https://registry.example.com/v2/", statuses: [200, 401], insecure: false }
  checks: []

# The Service over all probe pods. ClusterIP opens no node port, and leaves out the `nodeport` probe.
service:
  type: NodePort
  # Default: any free one.
  nodePort: null

# Keeps the probes working in a namespace that denies by default.
networkPolicy:
  enabled: true

# Sends namespaces, network policies and workloads: their names, labels, ports and service accounts.
# With false, `podpath reach` cannot answer, and findings and traces say that policies were not checked.
policies:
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
# On every object and pod.
commonLabels: {}
podAnnotations: {}
podLabels: {}
# Where SELinux enforces, host folders need { type: spc_t }, which is the default on OpenShift.
seLinuxOptions: {}

node:
  # False drops NET_ADMIN and NET_RAW. iptables, nftables, ipsets, IPVS and WireGuard are then "not collected".
  netAdmin: true
  # The host's folder that the node reporter and the probe share.
  runDir: /run/podpath
  # Mounted read-only, and made if they are missing. An empty value leaves one out.
  # A path that you set is always mounted. The comments show the defaults, which depend on `distribution`.
  hostPaths:
    # On OpenShift, /etc/kubernetes/cni/net.d. k3s needs it too: it reads this folder when its own flannel is off.
    # cni: /etc/cni/net.d
    # Left out where the distribution is known not to be k3s.
    # k3sCni: /var/lib/rancher/k3s/agent/etc/cni/net.d
    # Left out on EKS, GKE, AKS and OpenShift.
    # flannel: /run/flannel
    osRelease: /etc/os-release
  cilium:
    # Reads the agent's status, ipcache and drop counters. podpath only reads, but the socket that this mounts gives
    # control of the agent: see SECURITY.md.
    enabled: false
    # The host's folder that holds cilium.sock.
    runDir: /run/cilium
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
  # Each taint is named. A pod that tolerates them all also tolerates a cordon, and returns to a node that is being drained.
  tolerations:
    - { key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule }
    - { key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule }
    - { key: CriticalAddonsOnly, operator: Exists, effect: NoSchedule }
    - { key: node.kubernetes.io/network-unavailable, operator: Exists, effect: NoSchedule }
    - { key: node.cilium.io/agent-not-ready, operator: Exists, effect: NoSchedule }
    - { key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule }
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
  # sha256:…, which is then used in place of the tag.
  imageDigest: ""
  runDir: C:\ProgramData\podpath
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 512Mi }
