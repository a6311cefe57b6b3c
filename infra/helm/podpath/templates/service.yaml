apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-api
  labels: {{- include "podpath.labels" (list . "api") | nindent 4 }}
spec:
  selector: {{- include "podpath.selector" (list . "api") | nindent 4 }}
  ports:
    - { name: http, port: 8787, targetPort: http }
{{- with .Values.ingress }}
{{- if .host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $.Release.Name }}-api
  labels: {{- include "podpath.labels" (list $ "api") | nindent 4 }}
  annotations: {{- toYaml .annotations | nindent 4 }}
spec:
  {{- with .className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  tls:
    - hosts: [{{ .host | quote }}]
      secretName: {{ default (printf "%s-tls" $.Release.Name) .tlsSecret | quote }}
  rules:
    - host: {{ .host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ $.Release.Name }}-api
                port: { name: http }
{{- end }}
{{- end }}
