{{/*
`helm upgrade --reuse-values` replaces values.yaml with that of the chart that made the release. A value that the
first release of this chart lacked may therefore be absent, and needs its default in the template too.
*/}}

{{/* Takes a list of the root context and a role. */}}
{{- define "podpath.selector" -}}
app.kubernetes.io/name: podpath
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes the same list. The selector's labels win over commonLabels, since a Deployment's selector cannot change. */}}
{{- define "podpath.labels" -}}
{{- merge (include "podpath.selector" . | fromYaml) ((first .).Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{- define "podpath.monitorLabels" -}}
{{- mergeOverwrite (include "podpath.labels" (list . "monitor") | fromYaml) (.Values.serviceMonitor.labels | default dict) | toYaml }}
{{- end }}

{{- define "podpath.image" -}}
{{- $image := .Values.image }}
{{- required "image.repository is required" $image.repository }}
{{- if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $image.tag | default .Chart.AppVersion }}{{ end }}
{{- end }}

{{/* Not empty if the chart makes the service account. */}}
{{- define "podpath.createsAccount" -}}
{{- if (.Values.serviceAccount | default dict).create }}true{{ end }}
{{- end }}

{{- define "podpath.account" -}}
{{- $name := (.Values.serviceAccount | default dict).name }}
{{- $name | default (ternary "default" .Release.Name (empty (include "podpath.createsAccount" .))) }}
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
