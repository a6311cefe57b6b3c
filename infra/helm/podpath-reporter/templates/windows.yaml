{{- if .Values.windows.enabled }}
{{- $node := dict "root" . "name" "podpath-node" "os" "windows" }}
{{- $probe := dict "root" . "name" "podpath-probe" "os" "windows" -}}
{{ include "podpath.daemonSet" $node }}
      # Only a process of the host, with an administrator's rights, can ask HNS anything.
      hostNetwork: true
      dnsPolicy: Default
      securityContext:
        windowsOptions:
          hostProcess: true
          runAsUserName: NT AUTHORITY\SYSTEM
      containers:
        - name: node
          {{- include "podpath.image" $node | nindent 10 }}
          command:
            - '%CONTAINER_SANDBOX_MOUNT_POINT%\app\node.exe'
            - '%CONTAINER_SANDBOX_MOUNT_POINT%\app\reporter.js'
            - node
          env:
            - { name: PODPATH_RUN_DIR, value: {{ quote .Values.windows.runDir }} }
            {{- include "podpath.nodeEnv" . | nindent 12 }}
          resources: {{ toJson .Values.windows.resources }}
          volumeMounts:
            - { name: credentials, mountPath: /etc/podpath, readOnly: true }
      volumes:
        {{- include "podpath.credentialsVolume" . | nindent 8 }}
---
{{ include "podpath.daemonSet" $probe }}
      securityContext:
        windowsOptions:
          # It writes its messages into the host's folder, which ContainerUser may not.
          runAsUserName: ContainerAdministrator
      containers:
        - name: probe
          {{- include "podpath.image" $probe | nindent 10 }}
          args: [probe]
          env:
            - { name: PODPATH_POD_PORT, value: "{{ .Values.probes.podPort }}" }
          ports:
            {{- include "podpath.ports" .Values.probes.podPort | nindent 12 }}
          resources: {{ toJson .Values.windows.resources }}
          volumeMounts:
            - { name: run, mountPath: /run/podpath }
      volumes:
        - name: run
          hostPath: { path: {{ quote .Values.windows.runDir }}, type: DirectoryOrCreate }
{{- end }}
