{{- $workload := dict "root" . "name" "podpath-node" "os" "linux" }}
{{- $mountPaths := dict
  "cni" "/etc/cni/net.d"
  "k3sCni" "/var/lib/rancher/k3s/agent/etc/cni/net.d"
  "flannel" "/run/flannel"
  "cilium" "/run/cilium"
  "osRelease" "/etc/os-release" }}
{{- /* The kubelet makes a folder that is missing, so a default is left out where it is known to have no use. */}}
{{- $distribution := include "podpath.distribution" . }}
{{- $hostPaths := pick $mountPaths "cni" "k3sCni" "flannel" }}
{{- if eq $distribution "openshift" }}{{ $_ := set $hostPaths "cni" "/etc/kubernetes/cni/net.d" }}{{ end }}
{{- if not (has $distribution (list "k3s" "")) }}{{ $_ := unset $hostPaths "k3sCni" }}{{ end }}
{{- if has $distribution (list "eks" "gke" "aks" "openshift") }}{{ $_ := unset $hostPaths "flannel" }}{{ end }}
{{- /* The folder and not the socket, which the agent makes anew at each start. */}}
{{- $cilium := .Values.node.cilium | default dict }}
{{- if $cilium.enabled }}{{ $_ := set $hostPaths "cilium" ($cilium.runDir | default "/run/cilium") }}{{ end }}
{{- range $name, $path := .Values.node.hostPaths }}
{{- if $path }}{{ $_ := set $hostPaths $name $path }}{{ else }}{{ $_ := unset $hostPaths $name }}{{ end }}
{{- end -}}
{{ include "podpath.daemonSet" $workload }}
      # It reads the host's tables, and must still report when the pod network and the cluster's DNS are dead.
      hostNetwork: true
      dnsPolicy: Default
      containers:
        - name: node
          {{- include "podpath.image" $workload | nindent 10 }}
          command: [node, {{ include "podpath.nodeFlags" . }}, /app/reporter.js, node]
          env:
            - { name: PODPATH_HOST_ROOT, value: /host }
            {{- if $cilium.enabled }}
            - { name: PODPATH_CILIUM_SOCKET, value: /host/run/cilium/cilium.sock }
            {{- end }}
            {{- include "podpath.nodeEnv" . | nindent 12 }}
          ports:
            {{- include "podpath.ports" .Values.probes.hostPort | nindent 12 }}
          resources: {{ toJson .Values.node.resources }}
          securityContext:
            # Capabilities reach child processes only for root, and CNI files are often readable only by root.
            runAsUser: 0
            runAsGroup: 0
            {{- include "podpath.confined" . | nindent 12 }}
            capabilities:
              drop: [ALL]
              {{- if .Values.node.netAdmin }}
              add:
                # The kernel asks for it even to read nftables, iptables, ipsets, IPVS and WireGuard.
                - NET_ADMIN
                # iptables-legacy-save reads its tables through a raw socket.
                - NET_RAW
              {{- end }}
          volumeMounts:
            - { name: credentials, mountPath: /etc/podpath, readOnly: true }
            - { name: run, mountPath: /run/podpath }
            {{- range $name, $path := $hostPaths }}
            - { name: {{ lower $name }}, mountPath: /host{{ get $mountPaths $name }}, readOnly: true }
            {{- end }}
            {{- include "podpath.items" .Values.extraVolumeMounts | nindent 12 }}
      volumes:
        {{- include "podpath.credentialsVolume" . | nindent 8 }}
        - name: run
          hostPath: { path: {{ quote .Values.node.runDir }}, type: DirectoryOrCreate }
        {{- range $name, $path := $hostPaths }}
        - name: {{ lower $name }}
          hostPath: { path: {{ quote $path }}, type: {{ ternary "File" "DirectoryOrCreate" (eq $name "osRelease") }} }
        {{- end }}
        {{- include "podpath.items" .Values.extraVolumes | nindent 8 }}
