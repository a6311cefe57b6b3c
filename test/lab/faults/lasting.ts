// Faults that come back at each reboot or restart, until a fix changes what is stored.
import type { Cluster } from '../cluster/cluster.ts';
import { ipPool } from '../cni/calico-objects.ts';
import { runConfined } from '../sandbox/confined.ts';
import { writeFile } from '../sandbox/shell.ts';
import { type Fault, inTurn, onNode } from './fault.ts';
import { bridgeNetfilterSwitchedOff, forwardingSwitchedOff, strictReversePathFilter } from './host.ts';
import { pathMtuShrinks } from './overlay.ts';

/** Its name sorts after every name that starts with a number, so it is read after those. */
const HARDENING_FILE = '/etc/sysctl.d/hardening.conf';

async function rebootAll(cluster: Cluster): Promise<void> {
  for (const { name } of cluster.nodes) await cluster.reboot(name);
}

async function restartAgents(cluster: Cluster): Promise<void> {
  for (const { name } of cluster.nodes) await cluster.restartAgent(name);
}

/** Adds the file from which a node makes the fault again as it boots. */
function storedIn(fault: Fault, node: string, path: string, content: string): Fault<Cluster> {
  return {
    ...fault,
    story: `${fault.story}, and ${path} keeps it so`,
    inject: async (cluster) =>
      inTurn(await onNode(cluster, node, [writeFile(path, content)], [`rm ${path}`]), await fault.inject(cluster)),
    restart: (cluster) => cluster.reboot(node),
  };
}

export const forwardingOffAtBoot = (node: string): Fault<Cluster> =>
  storedIn(forwardingSwitchedOff(node), node, HARDENING_FILE, 'net.ipv4.ip_forward = 0\n');

export const bridgeNetfilterOffAtBoot = (node: string): Fault<Cluster> =>
  storedIn(bridgeNetfilterSwitchedOff(node), node, HARDENING_FILE, 'net.bridge.bridge-nf-call-iptables = 0\n');

export const strictReversePathFilterAtBoot = (node: string, peer: string): Fault<Cluster> => ({
  ...storedIn(strictReversePathFilter(node, peer), node, HARDENING_FILE, 'net.ipv4.conf.all.rp_filter = 1\n'),
  async restart(cluster) {
    const { address, secondNic } = cluster.node(peer).spec;
    await cluster.reboot(node);
    await cluster.node(node).host.ip(`route add ${address} via ${secondNic?.address}`);
  },
});

/** An older flannel lets the kernel pick the MAC, and publishes it before udev has seen the device. */
async function makeTunnelAheadOfUdev(cluster: Cluster, node: string): Promise<void> {
  const { host, internalIp } = cluster.node(node);
  const type = `vxlan id 1 local ${internalIp} dev eth0 dstport 8472 nolearning`;
  await host.ip('link delete flannel.1', `link add flannel.1 type ${type}`);
  await cluster.restartAgent(node);
  // A new MAC flushes the neighbours. The real flannel writes them after udev has acted.
  const script = [
    'neighbours=$(ip -4 neighbour show dev flannel.1 nud permanent)',
    'udevadm test-builtin --action=add net_setup_link /sys/class/net/flannel.1',
    `echo "$neighbours" | sed 's/^/neighbour replace /; s/PERMANENT/dev flannel.1 nud permanent/' | ip -batch -`,
  ];
  const { code, stderr } = await runConfined(host, script.join('\n'));
  if (code !== 0) throw new Error(`udev failed on ${node}:\n${stderr}`);
}

export const udevGivesEachTunnelItsMac = (node: string): Fault<Cluster> => ({
  story: `udev on ${node} gives each new flannel.1 another MAC than flannel announced`,
  rule: 'vtep-mac-mismatch',
  nodes: [node],
  async inject(cluster) {
    // udev derives the MAC from the machine's id.
    await cluster.node(node).host.write('/etc/machine-id', `${'5a'.repeat(16)}\n`);
    await makeTunnelAheadOfUdev(cluster, node);
    return () => cluster.restartAgent(node);
  },
  restart: (cluster) => makeTunnelAheadOfUdev(cluster, node),
});

export const pathMtuStaysSmall = (node: string): Fault<Cluster> => ({
  ...pathMtuShrinks(node),
  async restart(cluster) {
    await rebootAll(cluster);
    // The limit is on the node's port, and a boot plugs the node into a new one.
    await pathMtuShrinks(node).inject(cluster);
  },
});

export const poolLosesNatOutgoing = (nodes: string[]): Fault<Cluster> => ({
  story: "Calico's IPPool is applied again without natOutgoing",
  rule: 'masquerade-missing',
  nodes,
  async inject(cluster) {
    const set = async (natOutgoing: boolean): Promise<void> => {
      await cluster.kube.patch(ipPool(cluster.ranges.pods[0], true), { spec: { natOutgoing } });
      await restartAgents(cluster);
    };
    await set(false);
    return () => set(true);
  },
  restart: restartAgents,
});

/** For the `multicloud` topology, which is born with this fault. */
export const nodesBehindNatAdvertisePrivateAddresses = (nodes: string[]): Fault<Cluster> => ({
  story: 'nodes behind NAT advertise their private addresses',
  rule: 'endpoint-unreachable',
  nodes,
  inject: async () => async () => {},
  restart: rebootAll,
});
