{{/* Takes a list of the root context and a role. */}}
{{- define "podpath.selector" -}}
app.kubernetes.io/name: podpath
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "podpath.env" -}}
{{- $defaults := dict "PODPATH_WORKER_PORT" "8787" }}
{{- with .Values.ingress.host }}
{{- $_ := set $defaults "PODPATH_PUBLIC_URL" (printf "https://%s" .) }}
{{- $_ := set $defaults "PODPATH_TRUSTED_PROXIES" "1" }}
{{- end }}
{{- range $name, $value := mergeOverwrite $defaults .Values.env }}
- name: {{ $name | quote }}
  value: {{ $value | quote }}
{{- end }}
{{- end }}
