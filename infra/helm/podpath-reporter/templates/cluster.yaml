{{- $workload := dict "root" . "name" "podpath-cluster" "os" "linux" -}}
apiVersion: apps/v1
kind: Deployment
{{ include "podpath.workload" $workload }}
      serviceAccountName: {{ include "podpath.clusterAccount" . | quote }}
      automountServiceAccountToken: true
      # It must still report when the pod network and the cluster's DNS are dead. It listens on no port.
      hostNetwork: true
      dnsPolicy: Default
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") .Values.cluster.nodeSelector | toJson }}
      tolerations: {{ toJson .Values.cluster.tolerations }}
      affinity:
        nodeAffinity:
          # There it can reach the API server on the loopback address.
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - { key: node-role.kubernetes.io/control-plane, operator: Exists }
      containers:
        - name: cluster
          {{- include "podpath.image" $workload | nindent 10 }}
          command: [node, --max-semi-space-size=4, /app/reporter.js, cluster]
          env:
            {{- include "podpath.env" (dict "PODPATH_KUBE_API_URL" .Values.cluster.apiUrl) | nindent 12 }}
            {{- if eq (include "podpath.readsPolicies" .) "false" }}
            - { name: PODPATH_POLICIES, value: "false" }
            {{- end }}
            {{- include "podpath.serviceEnv" . | nindent 12 }}
          resources: {{ toJson .Values.cluster.resources }}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            {{- include "podpath.confined" . | nindent 12 }}
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: credentials, mountPath: /etc/podpath, readOnly: true }
            {{- include "podpath.items" .Values.extraVolumeMounts | nindent 12 }}
      volumes:
        {{- include "podpath.credentialsVolume" . | nindent 8 }}
        {{- include "podpath.items" .Values.extraVolumes | nindent 8 }}
