#!/bin/sh
# Stands in for flannel's CNI plugin, which Debian does not have. Like the real one, it hands the pod to `bridge` and
# `host-local`, with the node's range and MTU from flanneld's file.
settings=/run/flannel/subnet.env
if [ -f $settings ]; then
  set -a && . $settings
elif [ "$CNI_COMMAND" = ADD ]; then
  echo "{\"code\": 999, \"msg\": \"loadFlannelSubnetEnv failed: open $settings: no such file or directory\"}"
  exit 1
elif [ "$CNI_COMMAND" = DEL ]; then
  exit 0
fi

jq '{name, cniVersion, type: "bridge", isGateway: true, mtu: (env.FLANNEL_MTU // 0 | tonumber)} + .delegate + {
  ipMasq: (env.FLANNEL_IPMASQ != "true"),
  ipam: {
    type: "host-local",
    ranges: [env.FLANNEL_SUBNET, env.FLANNEL_IPV6_SUBNET | values | [{subnet: sub("(?<dot>[.:])1/"; "\(.dot)0/")}]],
    routes: [env.FLANNEL_NETWORK, env.FLANNEL_IPV6_NETWORK | values | {dst: .}]
  }
}' | "${0%/*}/bridge"
