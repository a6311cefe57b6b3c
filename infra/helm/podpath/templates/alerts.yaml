{{- $monitor := .Values.serviceMonitor | default dict }}
{{- if and $monitor.enabled (dig "alerts" true $monitor) }}
{{- $api := printf "namespace=%q, job=\"%s-api\"" .Release.Namespace .Release.Name }}
{{- $worker := printf "namespace=%q, job=\"%s-worker\"" .Release.Namespace .Release.Name }}
{{- $both := printf "namespace=%q, job=~\"%s-(api|worker)\"" .Release.Namespace .Release.Name }}
# These watch podpath itself, which cannot send an alert about its own failure.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "podpath.monitorLabels" . | nindent 4 }}
spec:
  groups:
    - name: podpath
      rules:
        - alert: PodpathApiDown
          expr: absent(up{ {{- $api -}} } == 1)
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No podpath API pod answers Prometheus. Check the pods, and PODPATH_OPERATOR_KEY in their Secret.
        - alert: PodpathWorkersDown
          expr: absent(up{ {{- $worker -}} } == 1)
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No podpath worker answers Prometheus. Without a worker, nothing is diagnosed and no alert is sent.
        - alert: PodpathQueueBehind
          expr: max by (kind) (podpath_queue_lag_seconds{ {{- $both -}} }) > 120
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: podpath's {{ "{{ $labels.kind }}" }} work has waited for over two minutes. Add workers, or check Postgres.
        - alert: PodpathRequestsFailing
          expr: >-
            sum(rate(podpath_http_request_duration_seconds_count{ {{- $api }}, status=~"5.."}[5m]))
            / sum(rate(podpath_http_request_duration_seconds_count{ {{- $api -}} }[5m])) > 0.05
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: Over 5% of podpath's requests fail. It answers 503 while Postgres is away.
        - alert: PodpathDeliveriesFailing
          expr: >-
            sum by (type) (rate(podpath_delivery_attempts_total{ {{- $worker }}, outcome!="delivered"}[15m])) > 0
            unless sum by (type) (rate(podpath_delivery_attempts_total{ {{- $worker }}, outcome="delivered"}[15m])) > 0
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: podpath's attempts to send {{ "{{ $labels.type }}" }} alerts all fail. GET /v1/deliveries gives the reasons.
{{- end }}
