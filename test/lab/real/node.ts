// Turns a lab machine into a node, with containerd and a kubelet that cannot change what belongs to the whole machine.
import { KUBECONFIG } from '../cluster/control-plane.ts';
import type { LabNode } from '../cluster/node.ts';
import { SCRATCH } from '../sandbox/namespace.ts';
import { writeFile } from '../sandbox/shell.ts';
import { adoptStore } from './images/store.ts';
import { CONTAINERD_CONFIG, CONTAINERD_ROOT, KERNEL_SETTINGS_SHOWN, kubeletConfig, RUNC } from './node-settings.ts';

const DEBIAN_CNI_PLUGINS = '/usr/lib/cni';
const KUBELET_CONFIG = '/var/lib/kubelet/config.yaml';
const TMPDIR = `${SCRATCH}/tmp`;

/** The kubelet must read the cgroups, which lie under the machine's own `/sys`. It may not write to them. */
const READ_ONLY_CGROUPS = [
  'umount -n /sys',
  `mkdir ${SCRATCH}/cgroup; mount -n --rbind /sys/fs/cgroup ${SCRATCH}/cgroup; umount -n --lazy /sys`,
  'mount -n -t sysfs -o ro sysfs /sys',
  `mount -n --move ${SCRATCH}/cgroup /sys/fs/cgroup`,
  'findmnt --submounts --list --noheadings --output TARGET /sys/fs/cgroup | xargs -n 1 mount -n -o remount,bind,ro',
];

/** Of `/proc/sys`, only the network's settings belong to the node. */
const READ_ONLY_KERNEL_SETTINGS = [
  'mount -n --bind /proc/sys/net /proc/sys/net',
  'for global in /proc/sys/net/netfilter/nf_conntrack_{max,expect_max,buckets}; do',
  '  [ ! -e $global ] || mount -n --bind -o ro $global $global',
  'done',
  'mount -n --rbind /proc/sys /proc/sys; mount -n -o remount,bind,ro /proc/sys',
  ...Object.entries(KERNEL_SETTINGS_SHOWN).flatMap(([key, value]) => [
    writeFile(`${SCRATCH}/sysctl/${key}`, `${value}\n`),
    `mount -n --bind ${SCRATCH}/sysctl/${key} /proc/sys/${key}`,
  ]),
];

/** `/var/lib` is an overlay already, and a container's writable layer cannot lie on one. */
const OWN_FOLDERS = [
  `for folder in ${CONTAINERD_ROOT} /var/lib/{kubelet,cni} /var/log ${TMPDIR}; do`,
  '  mkdir -p $folder; mount -n -t tmpfs -o mode=755 tmpfs $folder',
  'done',
];

/** The overlay hides whatever is mounted under `/opt`, as the cache may be, so the node adopts its store first. */
const CNI_PLUGINS = [
  `mkdir -p ${SCRATCH}/opt/{upper,work}`,
  `mount -n -t overlay -o lowerdir=/opt,upperdir=${SCRATCH}/opt/upper,workdir=${SCRATCH}/opt/work overlay /opt`,
  `rm -rf /opt/cni; mkdir -p /opt/cni/bin /etc/cni/net.d; ln -s ${DEBIAN_CNI_PLUGINS}/* /opt/cni/bin`,
];

export interface NodeSetup {
  /** From `storeOf`. */
  store: string;
  kubeconfig: string;
  clusterDns: string;
}

export async function startNode(node: LabNode, { store, kubeconfig, clusterDns }: NodeSetup): Promise<void> {
  await node.prepareKernel();
  await node.host.sh(
    // kube-proxy would set this, but its container's `/proc/sys` is read-only.
    'sysctl -qw net.ipv4.conf.all.route_localnet=1',
    ...READ_ONLY_CGROUPS,
    ...READ_ONLY_KERNEL_SETTINGS,
    ...OWN_FOLDERS,
    ...adoptStore(store),
    ...CNI_PLUGINS,
    // The node's mounts were made private with its namespace, so these are shared with its containers alone.
    'mount -n --make-rshared /',
    `${writeFile(RUNC.path, RUNC.script)}; chmod +x ${RUNC.path}`,
    writeFile('/etc/containerd/config.toml', CONTAINERD_CONFIG),
    writeFile(KUBELET_CONFIG, kubeletConfig(clusterDns)),
    writeFile(KUBECONFIG, kubeconfig),
  );
  await startUnit(node, 'containerd');
  await startUnit(node, 'kubelet');
}

export const UNITS = ['containerd', 'kubelet'] as const;

/** As `systemctl restart` does. The containers keep running. */
export async function startUnit(
  { host, name, spec, internalIp }: LabNode,
  unit: (typeof UNITS)[number],
): Promise<void> {
  await host.processes.findLast((process) => process.name === `${name}/${unit}`)?.stop();
  const env = { TMPDIR };
  if (unit === 'containerd') {
    await host.start(unit, ['containerd'], { env, ready: /containerd successfully booted/ });
    return;
  }
  const addresses = spec.address6 ? [internalIp, spec.address6] : [internalIp];
  const flags = [`--config=${KUBELET_CONFIG}`, `--kubeconfig=${KUBECONFIG}`, `--node-ip=${addresses.join()}`];
  // A kubelet that knows of no cloud would take the external address out of its Node again.
  if (spec.externalIp) flags.push('--cloud-provider=external');
  await host.start(unit, ['kubelet', ...flags], { env });
}
