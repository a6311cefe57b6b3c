{{- if not .Values.priorityClassName }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
{{ include "podpath.metadata" (dict "root" . "name" "podpath" "clusterWide" true) }}
description: Keeps podpath's reporters running on a node under pressure, without evicting anything for them.
value: 1000000
preemptionPolicy: Never
{{- end }}
