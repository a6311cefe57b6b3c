{{/* Objects have fixed names: the host ports allow one release in a cluster, and podpath knows its pods by label. */}}

{{/*
`helm upgrade --reuse-values` replaces values.yaml with that of the chart that made the release. A value that the
first release of this chart lacked may therefore be absent, and needs its default in the template too.
*/}}

{{/*
The Kubernetes distribution, or nothing if it is not known. Helm lists kinds such as v1/Node only when it has a real
cluster's groups. Without them it has a made-up version too, so the lack of a distribution's signs proves nothing.
*/}}
{{- define "podpath.distribution" -}}
{{- $version := .Capabilities.KubeVersion.Version }}
{{- if .Values.distribution }}{{ .Values.distribution }}
{{- else if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}openshift
{{- else if contains "rke2" $version }}rke2
{{- else if or (contains "k3s" $version) (.Capabilities.APIVersions.Has "k3s.cattle.io/v1") }}k3s
{{- else if contains "-eks" $version }}eks
{{- else if contains "-gke" $version }}gke
{{- else if .Capabilities.APIVersions.Has "v1/Node" }}other
{{- end }}
{{- end }}

{{/* Takes root, and the user's `more` labels. podpath finds its pods by its own labels, so those cannot be replaced. */}}
{{- define "podpath.labels" -}}
{{- $labels := merge (dict) (.more | default dict) (.root.Values.commonLabels | default dict) }}
{{- range $name := list "name" "component" "part-of" "instance" "version" "managed-by" }}
{{- $_ := unset $labels (print "app.kubernetes.io/" $name) }}
{{- end -}}
app.kubernetes.io/part-of: podpath
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- with $labels }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* Not empty if the chart makes the service accounts. */}}
{{- define "podpath.createsAccounts" -}}
{{- if dig "create" true (.Values.serviceAccount | default dict) }}true{{ end }}
{{- end }}

{{- define "podpath.clusterAccount" -}}
{{- $name := (.Values.serviceAccount | default dict).name }}
{{- if include "podpath.createsAccounts" . }}{{ $name | default "podpath-cluster" }}
{{- else }}{{ required "serviceAccount.name is needed when serviceAccount.create is false" $name }}
{{- end }}
{{- end }}

{{/* `default` may hold a pull secret or a workload identity, so the pods leave it only if named or on OpenShift. */}}
{{- define "podpath.daemonSetAccount" -}}
{{- $name := (.Values.serviceAccount | default dict).daemonSetName }}
{{- if ne (include "podpath.distribution" .) "openshift" }}{{ $name | default "default" }}
{{- else if include "podpath.createsAccounts" . }}{{ $name | default "podpath-node" }}
{{- else }}{{ required "serviceAccount.daemonSetName is needed on OpenShift when serviceAccount.create is false" $name }}
{{- end }}
{{- end }}

{{/* Takes root, name and os. */}}
{{- define "podpath.selector" -}}
app.kubernetes.io/name: {{ .name }}
app.kubernetes.io/component: {{ .os }}
{{- end }}

{{/* A workload, from its metadata down to the settings that all of the pods share. Takes root, name and os. */}}
{{- define "podpath.workload" -}}
{{- $values := .root.Values -}}
metadata:
  name: {{ .name }}{{ if eq .os "windows" }}-windows{{ end }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels:
    {{- include "podpath.selector" . | nindent 4 }}
    {{- include "podpath.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "podpath.selector" . | nindent 6 }}
  {{- if eq .name "podpath-cluster" }}
  # Two at once would each overwrite the other's reports.
  replicas: 1
  strategy:
    type: Recreate
  {{- else }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: {{ $values.maxUnavailable }}
  {{- end }}
  template:
    metadata:
      labels:
        {{- include "podpath.selector" . | nindent 8 }}
        {{- include "podpath.labels" (dict "root" .root "more" $values.podLabels) | nindent 8 }}
      annotations:
        # A mesh's sidecar would answer in the network's place.
        sidecar.istio.io/inject: "false"
        linkerd.io/inject: disabled
        {{- if $values.ca }}
        checksum/ca: {{ sha256sum $values.ca | quote }}
        {{- end }}
        {{- with $values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      priorityClassName: {{ $values.priorityClassName | default "podpath" | quote }}
      imagePullSecrets: {{ toJson $values.image.pullSecrets }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
{{- end }}

{{/* The top of a node reporter's or a probe's DaemonSet. Takes root, name and os. */}}
{{- define "podpath.daemonSet" -}}
apiVersion: apps/v1
kind: DaemonSet
{{ include "podpath.workload" . }}
      nodeSelector: {{ merge (dict "kubernetes.io/os" .os) .root.Values.nodeSelector | toJson }}
      tolerations: {{ toJson .root.Values.tolerations }}
      affinity: {{ toJson .root.Values.affinity }}
      serviceAccountName: {{ include "podpath.daemonSetAccount" .root | quote }}
      # Only the cluster reporter talks to the Kubernetes API.
      automountServiceAccountToken: false
{{- end }}

{{/* Takes root and os. */}}
{{- define "podpath.image" -}}
{{- $image := .root.Values.image -}}
{{- $repository := required "image.repository is needed: build and push the image as docs/connecting.md shows" $image.repository -}}
{{- $tag := $image.tag | default .root.Chart.AppVersion -}}
{{- $digest := $image.digest -}}
{{- if eq .os "windows" -}}
{{- $tag = .root.Values.windows.imageTag | default (print $tag "-windows-ltsc2022") -}}
{{- $digest = .root.Values.windows.imageDigest -}}
{{- end -}}
image: {{ ternary (print $repository ":" $tag) (print $repository "@" $digest) (empty $digest) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/* Node.js's flags on every node. They trade peak speed, which these programs never need, for memory. */}}
{{- define "podpath.nodeFlags" -}}
--lite-mode, --single-threaded, --v8-pool-size=1, --max-semi-space-size=1, --expose-gc
{{- end }}

{{- define "podpath.confined" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
seccompProfile:
  type: RuntimeDefault
{{- if .Values.seLinuxOptions }}
seLinuxOptions: {{ toJson .Values.seLinuxOptions }}
{{- else if eq (include "podpath.distribution" .) "openshift" }}
# SELinux keeps the usual container type out of the host's folders.
seLinuxOptions: { type: spc_t }
{{- end }}
{{- end }}

{{/* Takes a dict of settings, and leaves out the empty ones. */}}
{{- define "podpath.env" -}}
{{- range $name, $value := . }}
{{- if $value }}
- name: {{ $name }}
  value: {{ $value | toString | quote }}
{{- end }}
{{- end }}
{{- end }}

{{/* "true" or "false". An upgrade with --reuse-values from the first release has no such value. */}}
{{- define "podpath.readsPolicies" -}}
{{- dig "enabled" true (.Values.policies | default dict) }}
{{- end }}

{{/* How a reporter reaches the service. */}}
{{- define "podpath.serviceEnv" -}}
{{- include "podpath.env" (dict
  "PODPATH_URL" (required "url is needed: the address of the podpath service" .Values.url)
  "PODPATH_TOKEN_FILE" "/etc/podpath/token"
  "NODE_EXTRA_CA_CERTS" (and .Values.ca "/etc/podpath/ca.pem")
  "HTTPS_PROXY" .Values.proxy.url
  "HTTP_PROXY" .Values.proxy.url
  "NO_PROXY" .Values.proxy.noProxy) }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "podpath.nodeEnv" -}}
{{- $probes := .Values.probes -}}
{{- $names := list -}}
{{- range $probes.checks -}}
{{- if has .name $names }}{{ fail (printf "probes.checks has two checks named %s" .name) }}{{ end -}}
{{- $names = append $names .name -}}
{{- end -}}
- name: NODE_NAME
  valueFrom:
    fieldRef:
      fieldPath: spec.nodeName
{{- include "podpath.env" (dict
  "PODPATH_HOST_PORT" (int $probes.hostPort)
  "PODPATH_PROBE_CIDRS" (join "," $probes.cidrs)
  "PODPATH_SKIP_PROBES" (join "," $probes.skip)
  "PODPATH_CHECKS" (and $probes.checks (toJson $probes.checks))
  "PODPATH_EGRESS_TARGET" $probes.egressTarget
  "PODPATH_UPSTREAM_NAME" $probes.upstreamName
  "PODPATH_LOAD_BALANCER" $probes.loadBalancer
  "PODPATH_CLUSTER_DOMAIN" $probes.clusterDomain) }}
{{- include "podpath.serviceEnv" . }}
{{- end }}

{{/* The token is a file, so that a new one is picked up without a restart. */}}
{{- define "podpath.credentialsVolume" -}}
- name: credentials
  projected:
    sources:
      - secret:
          name: {{ .Values.existingSecret | default "podpath-token" | quote }}
          items:
            - key: {{ ternary "token" .Values.existingSecretKey (empty .Values.existingSecret) | quote }}
              path: token
      {{- if .Values.ca }}
      - configMap:
          name: podpath-ca
      {{- end }}
{{- end }}

{{/* Takes a list, which may be absent, and gives its items for the end of another list. */}}
{{- define "podpath.items" -}}
{{- with . }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* Takes a port. */}}
{{- define "podpath.ports" -}}
- { name: probe, protocol: TCP, containerPort: {{ . }} }
- { name: probe-udp, protocol: UDP, containerPort: {{ . }} }
{{- end }}

{{/* Takes root and name. */}}
{{- define "podpath.metadata" -}}
metadata:
  name: {{ .name }}
  {{- if not .clusterWide }}
  namespace: {{ .root.Release.Namespace | quote }}
  {{- end }}
  labels:
    app.kubernetes.io/name: {{ .name }}
    {{- include "podpath.labels" . | nindent 4 }}
{{- end }}
