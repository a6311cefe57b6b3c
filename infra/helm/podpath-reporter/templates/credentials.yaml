{{- if and .Values.token .Values.existingSecret }}
{{- fail (printf "give token or existingSecret, not both. To replace the token, put the new one in the Secret %s" .Values.existingSecret) }}
{{- end }}
{{- if not .Values.existingSecret }}
apiVersion: v1
kind: Secret
{{ include "podpath.metadata" (dict "root" . "name" "podpath-token") }}
data:
  token: {{ required "token or existingSecret is needed: `podpath clusters add NAME` prints a token" .Values.token | b64enc | quote }}
{{- end }}
{{- with .Values.ca }}
---
apiVersion: v1
kind: ConfigMap
{{ include "podpath.metadata" (dict "root" $ "name" "podpath-ca") }}
data:
  ca.pem: {{ quote . }}
{{- end }}
