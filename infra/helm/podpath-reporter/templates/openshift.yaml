{{- if eq (include "podpath.distribution" .) "openshift" }}
# Of OpenShift's own constraints, only `privileged` admits the host's network and folders together with NET_ADMIN.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "podpath.metadata" (dict "root" . "name" "podpath-scc") }}
rules:
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [privileged]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "podpath.metadata" (dict "root" . "name" "podpath-scc") }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: podpath-scc }
subjects:
  {{- range $name := uniq (list (include "podpath.clusterAccount" .) (include "podpath.daemonSetAccount" .)) }}
  {{- if eq $name "default" }}
  {{- fail "on OpenShift, serviceAccount.name and daemonSetName cannot be `default`: any pod in the namespace could then be privileged" }}
  {{- end }}
  - { kind: ServiceAccount, name: {{ quote $name }}, namespace: {{ $.Release.Namespace | quote }} }
  {{- end }}
{{- end }}
