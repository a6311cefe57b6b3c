// The settings of a real node's containerd and kubelet. Most of them keep both away from what belongs to the whole machine.
import { stringify } from 'yaml';
import { SCRATCH } from '../sandbox/namespace.ts';
import { PAUSE_IMAGE } from './images/build.ts';

export const CONTAINERD_ROOT = '/var/lib/containerd';

/** With `--rootless`, runc carries on when it cannot make a cgroup. Memory limits are therefore not enforced. */
export const RUNC = { path: `${SCRATCH}/runc`, script: '#!/bin/sh\nexec runc --rootless=true "$@"\n' };

/** These would load kernel modules, or make a folder in `/opt`. */
const DISABLED_PLUGINS = [
  ...['aufs', 'btrfs', 'devmapper', 'zfs'].map((name) => `io.containerd.snapshotter.v1.${name}`),
  'io.containerd.internal.v1.opt',
];

export const CONTAINERD_CONFIG = `version = 2
disabled_plugins = ${JSON.stringify(DISABLED_PLUGINS)}

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE_IMAGE}"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { BinaryName = "${RUNC.path}" }
`;

/** The kubelet sets these unless they hold already, so each node sees a plain file with the value in the setting's place. */
export const KERNEL_SETTINGS_SHOWN = {
  'vm/overcommit_memory': 1,
  'vm/panic_on_oom': 0,
  'kernel/panic': 10,
  'kernel/panic_on_oops': 1,
  'kernel/keys/root_maxkeys': 1_000_000,
  'kernel/keys/root_maxbytes': 25_000_000,
};

export function kubeletConfig(clusterDns: string): string {
  return stringify({
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    clusterDNS: [clusterDns],
    clusterDomain: 'cluster.local',
    // Only the lab's own namespaces can reach it.
    authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
    authorization: { mode: 'AlwaysAllow' },
    cgroupsPerQOS: false,
    enforceNodeAllocatable: [],
    oomScoreAdj: 0,
    failSwapOn: false,
    protectKernelDefaults: true,
    volumePluginDir: '/var/lib/kubelet/volume-plugins',
    // Eviction and image collection would judge the machine's disk and memory.
    localStorageCapacityIsolation: false,
    evictionHard: { 'memory.available': '0%' },
    imageGCHighThresholdPercent: 100,
    // A changed Secret reaches a pod's files at the next sync, by default within a minute.
    syncFrequency: '15s',
  });
}
