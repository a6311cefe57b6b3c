{{- if .Values.networkPolicy.enabled }}
{{- $url := urlParse .Values.url }}
{{- $egressPort := regexFind ":[0-9]+$" (.Values.probes.egressTarget | default $url.host) | trimPrefix ":" }}
{{- $probes := dict "podSelector" (dict "matchLabels" (dict "app.kubernetes.io/name" "podpath-probe")) -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "podpath.metadata" (dict "root" . "name" "podpath-probe") }}
spec:
  {{- toYaml $probes | nindent 2 }}
  policyTypes: [Ingress, Egress]
  ingress:
    # With no ports, because a policy cannot name ICMP.
    - from: [{{ toJson $probes }}]
    # From hosts, node ports and load balancers, whose addresses no selector can name.
    - ports:
        - { protocol: TCP, port: {{ .Values.probes.podPort }} }
        - { protocol: UDP, port: {{ .Values.probes.podPort }} }
  egress:
    - to: [{{ toJson $probes }}]
    - ports:
        # The Service, the node's own reporter, and the `egress` probe.
        - { protocol: TCP, port: {{ .Values.probes.podPort }} }
        - { protocol: TCP, port: {{ .Values.probes.hostPort }} }
        - { protocol: TCP, port: {{ $egressPort | default (ternary 80 443 (eq $url.scheme "http")) }} }
        # DNS. A policy sees the port of the DNS pod, not of its Service: 5353 on OpenShift, 8053 on Gardener.
        - { protocol: UDP }
        {{- if .Values.probes.checks }}
        # Your own checks. Behind a Service, the port that a policy sees need not be the one that they name.
        - { protocol: TCP }
        {{- end }}
{{- end }}
