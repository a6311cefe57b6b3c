import { addressOn, cniOf, restartAgent } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { type NodeCommands, onEach, onNodes, sh, writeFile } from '../../fixes/index.ts';
import { type ClusterView, distinct, listOf, type Probe } from '../../view/index.ts';
import type { Cause, Rule, RuleContext } from '../rule.ts';
import { namesOf } from './shared/breaks.ts';
import { type ExpectedDevice, expectedDevices, stateOf } from './shared/devices.ts';
import { causeOf, type Description } from './shared/flaws.ts';

interface BrokenDevice extends ExpectedDevice {
  problem: 'missing' | 'down' | 'without its address';
}

/** Ubuntu for the Raspberry Pi shipped VXLAN in a package of its own. */
const RASPBERRY_PI_KERNEL = /-raspi/;

function problemOf(view: ClusterView, device: ExpectedDevice): BrokenDevice['problem'] | undefined {
  const state = stateOf(device);
  if (state !== 'up') return state;
  const { at, tunnel } = device;
  const holdsAddress = tunnel === at.tunnel && cniOf(view).traits.tunnelHoldsAddress;
  if (!holdsAddress || !at.node.entries('addresses')?.some(({ device }) => device === 'lo')) return undefined;
  return addressOn(at.node, tunnel.device, at.family) ? undefined : 'without its address';
}

function brokenDevices(view: ClusterView): BrokenDevice[] {
  return expectedDevices(cniOf(view)).flatMap((device) => {
    const problem = problemOf(view, device);
    // A node that has published nothing may be one that the CNI is not meant to run on.
    const needsFailure = problem === 'without its address' || (problem === 'missing' && !device.at.published);
    return problem ? [{ ...device, problem, needsFailure }] : [];
  });
}

function repair({ at: { node, family }, tunnel, problem }: BrokenDevice): NodeCommands {
  const { device, address, kind } = tunnel;
  if (problem === 'down') return { node: node.name, commands: [sh`ip link set dev ${device} up`] };
  if (problem === 'without its address') {
    return {
      node: node.name,
      commands: address ? [sh`ip addr replace local ${address}/${family === 4 ? 32 : 128} dev ${device}`] : [],
    };
  }
  const onPi = RASPBERRY_PI_KERNEL.test(node.entries('host')?.[0]?.kernel ?? node.kube?.versions.kernel ?? '');
  const install =
    onPi && kind === 'vxlan' ? ['modinfo vxlan > /dev/null || apt-get install --yes linux-modules-extra-raspi'] : [];
  return { node: node.name, commands: [...install, sh`modprobe ${kind}`] };
}

function keepManagersAway(broken: readonly BrokenDevice[]): FixStep[] {
  const path = '/etc/NetworkManager/conf.d/90-cni-devices.conf';
  const devices = distinct(broken.map(({ tunnel }) => `interface-name:${tunnel.device}`)).join(';');
  const text = {
    purpose: 'lasting' as const,
    title: 'Where NetworkManager runs, have it leave the device alone',
    disruption: 'None.',
    verify: '`nmcli device` shows it as unmanaged.',
  };
  const commands = [
    ...writeFile(path, ['[keyfile]', `unmanaged-devices+=${devices}`]),
    'systemctl try-reload-or-restart NetworkManager',
  ];
  return onEach(text, namesOf(broken.map(({ at }) => at)), commands, [sh`rm ${path}`]);
}

function describe(view: ClusterView, broken: readonly BrokenDevice[]): Description {
  const nodes = namesOf(broken.map(({ at }) => at));
  const devices = listOf(distinct(broken.map(({ tunnel }) => tunnel.device)));
  const problems = distinct(broken.map(({ problem }) => problem)).join(' or ');
  const title = broken.every(({ problem }) => problem === 'missing')
    ? "Load the tunnel's kernel module"
    : 'Restore the device';
  return {
    summary: `The tunnel device ${devices} is ${problems} on ${listOf(nodes)}.`,
    evidence: broken.map(({ at: { node }, tunnel, problem }) => ({
      node: node.name,
      text: `On ${node.name}, ${tunnel.device} is ${problem}.`,
    })),
    // The kernel removed the device's routes and neighbours with it, and only the agent brings them all back.
    fix: [
      ...onNodes({ purpose: 'now', title, disruption: 'None.' }, broken.map(repair)),
      ...restartAgent(view, nodes),
      ...keepManagersAway(broken),
    ],
  };
}

/** Pods get by without the device's address. The host's own packets to remote pods, and their replies, do not. */
function hostTrafficOnly({ view, unexplained }: RuleContext, broken: readonly BrokenDevice[]): Cause[] {
  const failuresOf = ({ at }: BrokenDevice): Probe[] =>
    unexplained.filter(
      ({ kind, from, to, family }) =>
        kind === 'host-pod' && from === at.node.name && to !== from && family === at.family,
    );
  const harmful = broken.filter((device) => device.problem === 'without its address' && failuresOf(device).length > 0);
  if (harmful.length === 0) return [];
  const nodes = namesOf(harmful.map(({ at }) => at));
  return [
    {
      ...describe(view, harmful),
      nodes,
      severity: 'critical',
      confidence: 'confirmed',
      explains: harmful.flatMap(failuresOf),
    },
  ];
}

export const tunnelDeviceDown: Rule = {
  id: 'tunnel-device-down',
  title: 'The tunnel device is missing or down',
  group: 'overlay',
  firesWhen: "A node's tunnel device is missing, down or without its address.",
  lookAlikes: [
    'A tunnel device in state UNKNOWN with a /32.',
    'No tunnel device under host-gw or plain BGP, an idle tunl0, and a kube-ipvs0 that is down.',
  ],
  remedy:
    "Load the kernel module or bring the device up, restart the CNI's agent, and exclude the device from the network manager.",
  needs: { node: ['links', 'addresses'] },
  causedByUpgradeOf: ['kernel', 'os', 'cni'],
  subsumes: ['peer-entry-missing'],
  check(context) {
    const broken = brokenDevices(context.view);
    const causes = causeOf(context, broken, (found) => describe(context.view, found), [
      'tunnel-port-conflict',
      'tunnel-settings-differ',
    ]);
    if (causes.some(({ severity }) => severity !== 'info')) return causes;
    const fromHosts = hostTrafficOnly(context, broken);
    return fromHosts.length > 0 ? fromHosts : causes;
  },
};
