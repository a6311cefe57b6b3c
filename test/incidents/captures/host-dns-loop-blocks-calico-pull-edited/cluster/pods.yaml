apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-12-25T12:03:43Z'
    generation: 1
    labels:
      app: echo
    name: echo-4f4ae
    namespace: default
    resourceVersion: '126'
    uid: f06ec66b-eb36-448f-9cfe-6884319b254d
  spec:
    containers:
    - image: example.test/echo:1
      imagePullPolicy: IfNotPresent
      name: echo
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: os-3
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: null
      status: 'True'
      type: Ready
    containerStatuses:
    - image: example.test/echo:1
      imageID: ''
      lastState: {}
      name: echo
      ready: true
      restartCount: 1
      state:
        running:
          startedAt: null
    hostIP: 192.168.120.13
    phase: Running
    podIP: 10.233.105.130
    podIPs:
    - ip: 10.233.105.130
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-12-25T12:03:25Z'
    generation: 1
    labels:
      app: echo
    name: echo-7a3be
    namespace: default
    resourceVersion: '117'
    uid: df5c252d-bdac-41f1-b6a3-44261e5968d3
  spec:
    containers:
    - image: example.test/echo:1
      imagePullPolicy: IfNotPresent
      name: echo
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: os-2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: null
      status: 'True'
      type: Ready
    containerStatuses:
    - image: example.test/echo:1
      imageID: ''
      lastState: {}
      name: echo
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: null
    hostIP: 192.168.120.12
    phase: Running
    podIP: 10.233.90.66
    podIPs:
    - ip: 10.233.90.66
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-12-25T12:03:08Z'
    generation: 1
    labels:
      app: echo
    name: echo-f92f5
    namespace: default
    resourceVersion: '108'
    uid: 9aee316a-839b-4fa6-94e1-27970b772758
  spec:
    containers:
    - image: example.test/echo:1
      imagePullPolicy: IfNotPresent
      name: echo
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: os-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: null
      status: 'True'
      type: Ready
    containerStatuses:
    - image: example.test/echo:1
      imageID: ''
      lastState: {}
      name: echo
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: null
    hostIP: 192.168.120.11
    phase: Running
    podIP: 10.233.75.2
    podIPs:
    - ip: 10.233.75.2
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-12-25T12:02:44Z'
    generation: 1
    labels:
      k8s-app: calico-node
    name: calico-node-0bae6
    namespace: kube-system
    resourceVersion: '98'
    uid: ffa86820-01d0-4a3e-8838-017d1e634935
  spec:
    containers:
    - image: quay.io/calico/node:v3.24.5
      imagePullPolicy: IfNotPresent
      name: calico-node
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostNetwork: true
    initContainers:
    - image: quay.io/calico/cni:v3.24.5
      imagePullPolicy: IfNotPresent
      name: install-cni
    nodeName: os-3
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - reason: ContainersNotInitialized
      status: 'False'
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: null
      reason: ContainersNotReady
      status: 'False'
      type: Ready
    containerStatuses:
    - image: quay.io/calico/node:v3.24.5
      imageID: ''
      lastState: {}
      name: calico-node
      ready: false
      restartCount: 0
      state:
        waiting:
          reason: PodInitializing
    hostIP: 192.168.120.13
    initContainerStatuses:
    - image: quay.io/calico/cni:v3.24.5
      imageID: ''
      lastState: {}
      name: install-cni
      ready: false
      restartCount: 0
      state:
        waiting:
          message: Back-off pulling image "quay.io/calico/cni:v3.24.5"
          reason: ImagePullBackOff
    phase: Pending
    podIP: 192.168.120.13
    podIPs:
    - ip: 192.168.120.13
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-12-25T12:02:20Z'
    generation: 1
    labels:
      k8s-app: calico-node
    name: calico-node-206b8
    namespace: kube-system
    resourceVersion: '87'
    uid: 71d55faa-e32e-4f3d-a78b-27b972670251
  spec:
    containers:
    - image: quay.io/calico/node:v3.24.5
      imagePullPolicy: IfNotPresent
      name: calico-node
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostNetwork: true
    nodeName: os-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: null
      status: 'True'
      type: Ready
    containerStatuses:
    - image: quay.io/calico/node:v3.24.5
      imageID: ''
      lastState: {}
      name: calico-node
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: null
    hostIP: 192.168.120.11
    phase: Running
    podIP: 192.168.120.11
    podIPs:
    - ip: 192.168.120.11
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-12-25T12:02:32Z'
    generation: 1
    labels:
      k8s-app: calico-node
    name: calico-node-a3fa4
    namespace: kube-system
    resourceVersion: '92'
    uid: 717b2341-0e4f-4f40-99d7-daecc84e9159
  spec:
    containers:
    - image: quay.io/calico/node:v3.24.5
      imagePullPolicy: IfNotPresent
      name: calico-node
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostNetwork: true
    nodeName: os-2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: null
      status: 'True'
      type: Ready
    containerStatuses:
    - image: quay.io/calico/node:v3.24.5
      imageID: ''
      lastState: {}
      name: calico-node
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: null
    hostIP: 192.168.120.12
    phase: Running
    podIP: 192.168.120.12
    podIPs:
    - ip: 192.168.120.12
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-12-25T12:02:54Z'
    generation: 1
    labels:
      k8s-app: kube-dns
    name: coredns-229f4
    namespace: kube-system
    resourceVersion: '101'
    uid: 98df096c-a69e-4209-a352-4103c16b1fe2
  spec:
    containers:
    - image: registry.k8s.io/coredns/coredns:v1.11.3
      imagePullPolicy: IfNotPresent
      name: kube-dns
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: os-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: null
      status: 'True'
      type: Ready
    containerStatuses:
    - image: registry.k8s.io/coredns/coredns:v1.11.3
      imageID: ''
      lastState: {}
      name: kube-dns
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: null
    hostIP: 192.168.120.11
    phase: Running
    podIP: 10.233.75.3
    podIPs:
    - ip: 10.233.75.3
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-12-25T12:03:34Z'
    generation: 1
    labels:
      k8s-app: kube-proxy
    name: kube-proxy-136c7
    namespace: kube-system
    resourceVersion: '123'
    uid: 4d30dc7a-a3ed-4d54-ad7e-b492ba4f5255
  spec:
    containers:
    - image: registry.k8s.io/kube-proxy:v1.25.5
      imagePullPolicy: IfNotPresent
      name: kube-proxy
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostNetwork: true
    nodeName: os-2
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: null
      status: 'True'
      type: Ready
    containerStatuses:
    - image: registry.k8s.io/kube-proxy:v1.25.5
      imageID: ''
      lastState: {}
      name: kube-proxy
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: null
    hostIP: 192.168.120.12
    phase: Running
    podIP: 192.168.120.12
    podIPs:
    - ip: 192.168.120.12
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-12-25T12:03:49Z'
    generation: 1
    labels:
      k8s-app: kube-proxy
    name: kube-proxy-2dec8
    namespace: kube-system
    resourceVersion: '131'
    uid: 480847a6-8db5-44e6-81e2-f24e56570e65
  spec:
    containers:
    - image: registry.k8s.io/kube-proxy:v1.25.5
      imagePullPolicy: IfNotPresent
      name: kube-proxy
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostNetwork: true
    nodeName: os-3
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: null
      status: 'True'
      type: Ready
    containerStatuses:
    - image: registry.k8s.io/kube-proxy:v1.25.5
      imageID: ''
      lastState: {}
      name: kube-proxy
      ready: true
      restartCount: 1
      state:
        running:
          startedAt: null
    hostIP: 192.168.120.13
    phase: Running
    podIP: 192.168.120.13
    podIPs:
    - ip: 192.168.120.13
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-12-25T12:03:16Z'
    generation: 1
    labels:
      k8s-app: kube-proxy
    name: kube-proxy-ef88c
    namespace: kube-system
    resourceVersion: '114'
    uid: 84b19bd5-f212-4561-bc96-db12534724d9
  spec:
    containers:
    - image: registry.k8s.io/kube-proxy:v1.25.5
      imagePullPolicy: IfNotPresent
      name: kube-proxy
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostNetwork: true
    nodeName: os-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: null
      status: 'True'
      type: Ready
    containerStatuses:
    - image: registry.k8s.io/kube-proxy:v1.25.5
      imageID: ''
      lastState: {}
      name: kube-proxy
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: null
    hostIP: 192.168.120.11
    phase: Running
    podIP: 192.168.120.11
    podIPs:
    - ip: 192.168.120.11
    qosClass: BestEffort
kind: List
metadata:
  resourceVersion: ''
