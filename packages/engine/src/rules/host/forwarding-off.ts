import type { IpFamily } from '@podpath/snapshot/wire';
import { type Attachment, cniOf } from '../../cni/index.ts';
import { type ClusterView, distinct, hurtsTraffic, listOf, meaningOf, noted, type Probe } from '../../view/index.ts';
import { dropsOf, unmeasuredPaths } from '../probe-walks.ts';
import type { Description, Rule, Suspect } from '../rule.ts';
import { caseOf, podsReachPeers, touching, whereOf } from '../suspects.ts';
import { type SysctlChange, sysctlFix } from './sysctl-fix.ts';

const SWITCHES: Record<IpFamily, string[]> = {
  4: ['net.ipv4.ip_forward', 'net.ipv4.conf.all.forwarding'],
  6: ['net.ipv6.conf.all.forwarding'],
};

interface Stopped extends Suspect {
  family: IpFamily;
  key: string;
}

function isForwardedBy(node: string, probe: Probe): boolean {
  if (!hurtsTraffic(probe)) return false;
  if (probe.to === node && probe.from !== node) return true;
  const isOwnGateway = probe.kind === 'pod' && probe.to === node;
  return probe.from === node && meaningOf(probe).sentFrom === 'pod' && !isOwnGateway;
}

const switchOf = ({ node, family }: Attachment): string | undefined =>
  SWITCHES[family].find((candidate) => node.sysctl(candidate) !== undefined);

const isSwitchedOff = noted((at: Attachment) => at.node.sysctl(switchOf(at) ?? '') === '0');

function switchedOff(view: ClusterView, at: Attachment, failing: readonly Probe[]): Stopped[] {
  const [{ node, family }, key] = [at, switchOf(at)];
  if (!key) return [];
  const flows = podsReachPeers(view, node.name, family);
  const carried = touching(failing, node.name).filter((probe) => probe.family === family);
  const explains = flows ? [] : carried.filter((probe) => isForwardedBy(node.name, probe));
  // The setting does not apply to packets that BPF forwards.
  const effect = unmeasuredPaths(view).length > 0 && !cniOf(view).traits.forwardsInBpf ? 'untested' : undefined;
  return [{ node: node.name, family, key, text: `${node.name} has ${key} = 0.`, explains, effect }];
}

/** One device can have it off while the node has it on. */
function offOnDevices(view: ClusterView, failing: readonly Probe[], known: readonly Stopped[]): Stopped[] {
  const named = new Set(known.map(({ node, family }) => `${family} ${node}`));
  const drops = dropsOf(
    view,
    failing,
    'forwarding-off',
    ({ probe, drop }) => !named.has(`${probe.family} ${drop.node}`),
  );
  return drops.map(({ probe, drop: { node, sysctl } }) => ({
    node,
    family: probe.family,
    key: sysctl,
    text: `${node} has ${sysctl} = 0.`,
    explains: [probe],
  }));
}

/** A router ignores router advertisements, and would lose a default route that came from one. */
function changesFor(view: ClusterView, { node, family, key }: Stopped): SysctlChange[] {
  const advertised = family === 6 ? view.node(node)?.defaultRoutes(6) : [];
  const uplinks = distinct(advertised?.filter((route) => route.protocol === 'ra').map((route) => route.device) ?? []);
  return [
    ...uplinks.map((device) => ({ node, key: `net.ipv6.conf.${device.replaceAll('.', '/')}.accept_ra`, value: '2' })),
    { node, key, value: '1' },
  ];
}

function describe(view: ClusterView, suspects: Stopped[]): Description {
  const families = distinct(suspects.map(({ family }) => `IPv${family}`));
  const isShown = suspects.some(({ explains }) => explains.length > 0);
  const changes = suspects.flatMap((suspect) => changesFor(view, suspect));
  return {
    severity: 'critical',
    seenIn: { node: ['sysctls'] },
    toConfirm: !isShown && 'Try a connection from a pod there to a pod on another node.',
    summary: `${listOf(families)} forwarding is off on ${whereOf(suspects)} (${listOf(distinct(suspects.map(({ key }) => key)))}), so the kernel carries nothing between its pods and the network.`,
    fix: sysctlFix(view, 'pod-forwarding', changes),
  };
}

export const forwardingOff: Rule = {
  id: 'forwarding-off',
  title: 'IP forwarding is off',
  group: 'host',
  firesWhen: 'A node, or one of its devices, does not forward packets of an IP family that pods use.',
  lookAlikes: ['Forwarding off for an IP family that the cluster does not use.'],
  remedy: 'Set the sysctl, and keep it in `/etc/sysctl.d`.',
  needs: { node: ['sysctls'] },
  causedByUpgradeOf: ['os', 'kernel', 'runtime'],
  check({ view, unexplained, hidden }) {
    const { attachments, traits } = cniOf(view);
    const failing = traits.forwardsInBpf ? unexplained : [...unexplained, ...hidden];
    const off = attachments.filter(isSwitchedOff).flatMap((at) => switchedOff(view, at, failing));
    return caseOf([...off, ...offOnDevices(view, unexplained, off)], (suspects) => describe(view, suspects));
  },
};
