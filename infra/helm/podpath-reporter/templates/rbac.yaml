{{- $clusterAccount := include "podpath.clusterAccount" . }}
{{- if include "podpath.createsAccounts" . }}
{{- range $name := without (uniq (list $clusterAccount (include "podpath.daemonSetAccount" .))) "default" }}
apiVersion: v1
kind: ServiceAccount
{{ include "podpath.metadata" (dict "root" $ "name" $name) }}
  {{- with ($.Values.serviceAccount | default dict).annotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
{{- end }}
{{- end }}
# Everything is read-only, and nothing here opens a Secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "podpath.metadata" (dict "root" . "name" "podpath-cluster" "clusterWide" true) }}
rules:
  # Nodes: addresses, versions and the CNI's annotations. Pods: the network's own, those stuck without an address, and workloads.
  # Services: what kube-proxy should have programmed. Events: only FailedCreatePodSandBox and FailedCreate are asked for.
  - apiGroups: [""]
    resources: [nodes, pods, services, events]
    verbs: [list, watch]
  # Where each service should lead, and the DNS servers to probe.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  # The CNI's and kube-proxy's versions and flags, and which nodes should report.
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list, watch]
  # The network's settings. No other ConfigMap can be read.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
    resourceNames:
      - kube-flannel-cfg
      - kube-flannel-windows-cfg
      - canal-config
      - rke2-canal-config
      - calico-config
      - calico-windows-config
      - kubernetes-services-endpoint
      - cilium-config
      - amazon-vpc-cni
      - kube-proxy
      - kube-proxy-config
      - kube-proxy-windows
      - coredns
      - rke2-coredns-rke2-coredns
      - node-local-dns
      - nodelocaldns
      - kubeadm-config
      - kubelet-config
  # Its UID ties the token to this cluster.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
    resourceNames: [kube-system]
  # The service ranges.
  - apiGroups: [networking.k8s.io]
    resources: [servicecidrs]
    verbs: [list]
  # The pools, blocks and tunnel settings of Calico, Cilium and the AWS VPC CNI.
  - apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources:
      - ippools
      - blockaffinities
      - ipamconfigs
      - ipamconfigurations
      - felixconfigurations
      - bgpconfigurations
      - bgppeers
      - clusterinformations
    verbs: [list, watch]
  - apiGroups: [operator.tigera.io]
    resources: [installations]
    verbs: [list, watch]
  - apiGroups: [cilium.io]
    resources: [ciliumnodes]
    verbs: [list, watch]
  - apiGroups: [crd.k8s.amazonaws.com]
    resources: [eniconfigs]
    verbs: [list, watch]
  # Which nodes may announce a load balancer's address. A BGP peer's password is never sent.
  - apiGroups: [metallb.io]
    resources: [ipaddresspools, l2advertisements, bgpadvertisements, bgppeers]
    verbs: [list, watch]
  # Whether the API server reaches the pods of aggregated APIs.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  {{- if eq (include "podpath.readsPolicies" .) "true" }}
  # The labels that policies select on. Of a workload, only its name, labels, ports and service account are sent.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [list, watch]
  # Network policies of each dialect, and the tiers and sets of addresses that they refer to.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, watch]
  - apiGroups: [policy.networking.k8s.io]
    resources: [adminnetworkpolicies, baselineadminnetworkpolicies, clusternetworkpolicies]
    verbs: [list, watch]
  - apiGroups: [cilium.io]
    resources: [ciliumnetworkpolicies, ciliumclusterwidenetworkpolicies, ciliumcidrgroups]
    verbs: [list, watch]
  - apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources: [networkpolicies, globalnetworkpolicies, networksets, globalnetworksets, tiers]
    verbs: [list, watch]
  # podpath cannot judge these, and reads them so that it does not call their traffic allowed.
  - apiGroups: [crd.antrea.io]
    resources: [networkpolicies, clusternetworkpolicies]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.aws]
    resources: [applicationnetworkpolicies, clusternetworkpolicies]
    verbs: [list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "podpath.metadata" (dict "root" . "name" "podpath-cluster" "clusterWide" true) }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podpath-cluster }
subjects:
  - { kind: ServiceAccount, name: {{ quote $clusterAccount }}, namespace: {{ .Release.Namespace | quote }} }
