apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: '0'
      projectcalico.org/IPv4Address: 192.168.120.11/24
      projectcalico.org/IPv4IPIPTunnelAddr: 10.233.75.0
      volumes.kubernetes.io/controller-managed-attach-detach: 'true'
    creationTimestamp: '2026-12-25T12:01:59Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: os-1
      kubernetes.io/os: linux
      node-role.kubernetes.io/control-plane: ''
    name: os-1
    resourceVersion: '84'
    uid: 9f01c82a-fd2b-4c73-9e52-167acd858351
  spec:
    podCIDR: 10.233.64.0/24
    podCIDRs:
    - 10.233.64.0/24
  status:
    addresses:
    - address: 192.168.120.11
      type: InternalIP
    - address: os-1
      type: Hostname
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletReady
      status: 'True'
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: 419c42077a8d5651740b83e958818c30
      containerRuntimeVersion: containerd://1.7.23
      kernelVersion: 6.1.0-28-amd64
      kubeProxyVersion: ''
      kubeletVersion: v1.25.5
      machineID: ''
      operatingSystem: linux
      osImage: Debian GNU/Linux 12 (bookworm)
      systemUUID: ''
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: '0'
      projectcalico.org/IPv4Address: 192.168.120.12/24
      projectcalico.org/IPv4IPIPTunnelAddr: 10.233.90.64
      volumes.kubernetes.io/controller-managed-attach-detach: 'true'
    creationTimestamp: '2026-12-25T12:01:59Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: os-2
      kubernetes.io/os: linux
    name: os-2
    resourceVersion: '89'
    uid: 3a42bbf2-990a-455b-8f62-03f1aa8f222b
  spec:
    podCIDR: 10.233.65.0/24
    podCIDRs:
    - 10.233.65.0/24
  status:
    addresses:
    - address: 192.168.120.12
      type: InternalIP
    - address: os-2
      type: Hostname
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletReady
      status: 'True'
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: 852e809ff4aefa659398d878ecd4394a
      containerRuntimeVersion: containerd://1.7.23
      kernelVersion: 6.1.0-28-amd64
      kubeProxyVersion: ''
      kubeletVersion: v1.25.5
      machineID: ''
      operatingSystem: linux
      osImage: Debian GNU/Linux 12 (bookworm)
      systemUUID: ''
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: '0'
      projectcalico.org/IPv4Address: 192.168.120.13/24
      projectcalico.org/IPv4IPIPTunnelAddr: 10.233.105.128
      volumes.kubernetes.io/controller-managed-attach-detach: 'true'
    creationTimestamp: '2026-12-25T12:02:00Z'
    labels:
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: os-3
      kubernetes.io/os: linux
    name: os-3
    resourceVersion: '94'
    uid: 4eb0ff8f-dded-4b6b-aad4-954ed813e435
  spec:
    podCIDR: 10.233.66.0/24
    podCIDRs:
    - 10.233.66.0/24
  status:
    addresses:
    - address: 192.168.120.13
      type: InternalIP
    - address: os-3
      type: Hostname
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: null
      reason: KubeletReady
      status: 'True'
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: 7be1c0d94a3f4e0b8c55d2a6f1093e47
      containerRuntimeVersion: containerd://1.7.23
      kernelVersion: 6.1.0-28-amd64
      kubeProxyVersion: ''
      kubeletVersion: v1.25.5
      machineID: ''
      operatingSystem: linux
      osImage: Debian GNU/Linux 12 (bookworm)
      systemUUID: ''
kind: List
metadata:
  resourceVersion: ''
