{{- if include "podpath.createsAccount" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "podpath.account" . | quote }}
  labels: {{- include "podpath.labels" (list . "account") | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
{{- end }}
