import { addressOn, cniOf, restartAgent, type Tunnel } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { type NodeCommands, onEach, onNodes, sh, writeFile } from '../../fixes/index.ts';
import { type ClusterView, distinct, listOf } from '../../view/index.ts';
import type { Description, Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import { namesOf } from './shared/breaks.ts';
import { type ExpectedDevice, expectedDevices, stateOf } from './shared/devices.ts';
import { clueAt, type OverlayClue } from './shared/harm.ts';

interface BrokenDevice extends OverlayClue {
  tunnel: Tunnel;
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
    if (!problem) return [];
    const { at, tunnel, carries } = device;
    const lacksAddress = problem === 'without its address';
    const clue = clueAt(view, at, {
      hurts: carries,
      // Pods get by without the device's address. The host's own packets to remote pods, and their replies, do not.
      hurtsHost: lacksAddress ? carries : undefined,
      // A node that has published nothing may be one that the CNI is not meant to run on.
      needsFailure: lacksAddress || (problem === 'missing' && !at.published),
    });
    return [{ ...clue, tunnel, problem, text: `On ${at.node.name}, ${tunnel.device} is ${problem}.` }];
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
    seenIn: { node: ['links'] },
    // The kernel removed the device's routes and neighbours with it, and only the agent brings them all back.
    fix: [
      ...onNodes({ purpose: 'now', title, disruption: 'None.' }, broken.map(repair)),
      ...restartAgent(view, nodes),
      ...keepManagersAway(broken),
    ],
  };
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
  needs: { node: ['links'] },
  uses: { node: ['addresses'] },
  causedByUpgradeOf: ['kernel', 'os', 'cni'],
  check: ({ view }) => caseOf(brokenDevices(view), (broken) => describe(view, broken)),
};
