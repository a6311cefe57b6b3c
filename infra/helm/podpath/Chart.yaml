apiVersion: v2
name: podpath
description: The podpath service, which names the cause when pod networking breaks
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.23.0-0"
keywords: [network, cni, monitoring]
