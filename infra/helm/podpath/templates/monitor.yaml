{{- $monitor := .Values.serviceMonitor | default dict }}
{{- if $monitor.enabled }}
# A ServiceMonitor finds pods through a Service, and the workers have no other use for one.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-worker
  labels: {{- include "podpath.labels" (list . "worker") | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "podpath.selector" (list . "worker") | nindent 4 }}
  ports:
    - { name: http, port: 8787, targetPort: http }
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "podpath.monitorLabels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: podpath
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ $monitor.interval | default "30s" }}
      authorization:
        credentials: { name: {{ quote .Values.existingSecret }}, key: PODPATH_OPERATOR_KEY }
{{- end }}
