import { addressOn, type Cni, cniOf, isEarlierBackend, restartAgent, type Tunnel } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { fileEdit, followedBy, type NodeCommands, onEach, onNodes, sh } from '../../fixes/index.ts';
import { type ClusterView, distinct, listOf } from '../../view/index.ts';
import type { Description, Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import { namesOf } from './shared/breaks.ts';
import { type Contradicted, contradictionAt, describeContradictions } from './shared/contradictions.ts';
import { devicesWhere, type ExpectedDevice, stateOf } from './shared/devices.ts';
import { clueAt, type OverlayClue } from './shared/harm.ts';

interface BrokenDevice extends OverlayClue {
  tunnel: Tunnel;
  problem: 'missing' | 'down' | 'without its address';
  /** The device of other settings, which the agent still runs in place of a missing one. */
  earlier?: string;
}

/** Ubuntu for the Raspberry Pi shipped VXLAN in a package of its own. */
const RASPBERRY_PI_KERNEL = /-raspi/;

function problemOf({ traits }: Cni, device: ExpectedDevice): BrokenDevice['problem'] | undefined {
  const state = stateOf(device);
  if (state !== 'up') return state;
  const { at, tunnel } = device;
  const holdsAddress = tunnel === at.tunnel && traits.tunnelHoldsAddress;
  if (!holdsAddress || !at.node.entries('addresses')?.some(({ device }) => device === 'lo')) return undefined;
  return addressOn(at.node, tunnel.device, at.family) ? undefined : 'without its address';
}

const troubledDevices = devicesWhere((cni, device) => problemOf(cni, device) !== undefined);
const workingDevices = devicesWhere((cni, device) => stateOf(device) === 'up' && !problemOf(cni, device));

function brokenDevices(view: ClusterView): BrokenDevice[] {
  return troubledDevices(cniOf(view)).flatMap((device) => {
    const problem = problemOf(cniOf(view), device);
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
    const links = problem === 'missing' ? at.node.entries('links') : undefined;
    const earlier = links?.find(({ name, up }) => up && isEarlierBackend(cniOf(view), at.node, name))?.name;
    const instead = earlier
      ? ` ${earlier} is up instead, as when the agent has not restarted since its settings changed.`
      : '';
    return [
      { ...clue, tunnel, problem, earlier, text: `On ${at.node.name}, ${tunnel.device} is ${problem}.${instead}` },
    ];
  });
}

/** A default applies to every node, so one node with a working tunnel shows that something overrides it. */
function switchedOff(view: ClusterView, broken: readonly BrokenDevice[]): Contradicted[] {
  if (broken.length === 0) return [];
  const working = new Set(workingDevices(cniOf(view)).map(({ tunnel }) => tunnel.device));
  return broken.flatMap((device) => {
    const contradiction = device.tunnel === device.at.tunnel ? contradictionAt(device.at, 'tunnel') : undefined;
    const isOverridden = contradiction?.byDefault && working.has(device.tunnel.device);
    return contradiction && !isOverridden ? [{ ...device, contradiction }] : [];
  });
}

function repair({ at: { node, family }, tunnel, problem }: BrokenDevice): NodeCommands {
  const { device, address, kind } = tunnel;
  if (problem === 'down')
    return {
      node: node.name,
      commands: [sh`ip link set dev ${device} up`],
      undo: [sh`ip link set dev ${device} down`],
    };
  if (problem === 'without its address') {
    const change = (verb: string): string[] =>
      address ? [sh`ip addr ${verb} local ${address}/${family === 4 ? 32 : 128} dev ${device}`] : [];
    return { node: node.name, commands: change('replace'), undo: change('delete') };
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
  const { commands, undo } = followedBy(fileEdit(path, ['[keyfile]', `unmanaged-devices+=${devices}`]), [
    'systemctl try-reload-or-restart NetworkManager',
  ]);
  return onEach(text, namesOf(broken.map(({ at }) => at)), commands, undo);
}

function describe(view: ClusterView, broken: readonly BrokenDevice[]): Description {
  const nodes = namesOf(broken.map(({ at }) => at));
  const devices = listOf(distinct(broken.map(({ tunnel }) => tunnel.device)));
  const problems = distinct(broken.map(({ problem }) => problem)).join(' or ');
  const title = broken.every(({ problem }) => problem === 'missing')
    ? "Load the tunnel's kernel module"
    : 'Restore the device';
  const damaged = broken.filter(({ earlier }) => !earlier);
  return {
    summary: `The tunnel device ${devices} is ${problems} on ${listOf(nodes)}.`,
    seenIn: { node: ['links'] },
    // The kernel removed the device's routes and neighbours with it, and only the agent brings them all back.
    fix: [
      ...onNodes({ purpose: 'now', title, disruption: 'None.' }, damaged.map(repair)),
      ...restartAgent(view, nodes),
      ...keepManagersAway(damaged),
    ],
  };
}

export const tunnelDeviceDown: Rule = {
  id: 'tunnel-device-down',
  title: 'The tunnel device is missing or down',
  group: 'overlay',
  firesWhen:
    "A node's tunnel device is missing, down or without its address, as when Calico's vxlanEnabled or ipipEnabled is off against its pools.",
  lookAlikes: [
    'A tunnel device in state UNKNOWN with a /32.',
    "A tunnel device with no address under Calico's eBPF data plane.",
    'No tunnel device under host-gw or plain BGP, an idle tunl0, and a kube-ipvs0 that is down.',
  ],
  remedy:
    "Correct the setting that turns it off. Otherwise load the kernel module or bring the device up, restart the CNI's agent, and exclude the device from the network manager.",
  needs: { node: ['links'] },
  uses: { node: ['addresses'] },
  causedByUpgradeOf: ['kernel', 'os', 'cni'],
  check({ view }) {
    const broken = brokenDevices(view);
    const off = switchedOff(view, broken);
    const explained = new Set(off.map(({ at }) => at.tunnel));
    return [
      ...caseOf(off, (found) => describeContradictions(view, found)),
      ...caseOf(
        broken.filter(({ tunnel }) => !explained.has(tunnel)),
        (found) => describe(view, found),
      ),
    ];
  },
};
