apiVersion: v2
name: podpath-reporter
description: Connects a Kubernetes cluster to podpath, which names the cause when pod networking breaks
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.21.0-0"
keywords: [network, cni, monitoring]
