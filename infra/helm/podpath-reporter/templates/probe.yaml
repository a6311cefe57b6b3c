{{- $workload := dict "root" . "name" "podpath-probe" "os" "linux" -}}
{{ include "podpath.daemonSet" $workload }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        # The node reporter's socket is open to this group only.
        runAsGroup: 0
        # Lets ping work with no capability.
        sysctls:
          - { name: net.ipv4.ping_group_range, value: "0 0" }
      # It has no readiness or liveness probe: the kubelet would restart it for the very faults that it should show.
      containers:
        - name: probe
          {{- include "podpath.image" $workload | nindent 10 }}
          command: [node, {{ include "podpath.nodeFlags" . }}, /app/reporter.js, probe]
          env:
            - { name: PODPATH_POD_PORT, value: "{{ .Values.probes.podPort }}" }
          ports:
            {{- include "podpath.ports" .Values.probes.podPort | nindent 12 }}
          resources: {{ toJson .Values.probe.resources }}
          securityContext:
            {{- include "podpath.confined" . | nindent 12 }}
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: run, mountPath: /run/podpath, readOnly: true }
      volumes:
        - name: run
          hostPath: { path: {{ quote .Values.node.runDir }}, type: DirectoryOrCreate }
---
apiVersion: v1
kind: Service
{{ include "podpath.metadata" (dict "root" . "name" "podpath-probe") }}
spec:
  type: {{ .Values.service.type }}
  ipFamilyPolicy: PreferDualStack
  selector:
    app.kubernetes.io/name: podpath-probe
  ports:
    - name: probe
      protocol: TCP
      port: {{ .Values.probes.podPort }}
      {{- if and .Values.service.nodePort (ne .Values.service.type "ClusterIP") }}
      nodePort: {{ .Values.service.nodePort }}
      {{- end }}
