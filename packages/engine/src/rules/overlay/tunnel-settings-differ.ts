import type { IpFamily } from '@podpath/snapshot/wire';
import { type Attachment, type Cni, cniOf, restartAgent, type TunnelSetting, travelsBare } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { onNodes, sh } from '../../fixes/index.ts';
import { type ClusterView, distinct, listOf } from '../../view/index.ts';
import type { Description, Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import { namesOf } from './shared/breaks.ts';
import { oddOnesOut } from './shared/culprits.ts';
import { clueAt, type OverlayClue } from './shared/harm.ts';
import { subject } from './shared/wording.ts';

type Value = string | number;

interface Difference extends OverlayClue {
  setting: TunnelSetting;
  value: Value;
  /** Absent where no majority says what is right. */
  wanted?: Value;
  forWindows?: true;
}

const READERS: Record<TunnelSetting, (at: Attachment) => Value | undefined> = {
  backend: ({ mode }) => (mode === 'unknown' ? undefined : mode === 'direct' ? 'host-gw' : mode),
  VNI: ({ tunnel }) => tunnel?.vni,
  // Each WireGuard peer names its own port.
  port: ({ tunnel }) => (tunnel?.portAssumed || tunnel?.kind === 'wireguard' ? undefined : tunnel?.port),
};

function disagreements(cni: Cni, nodes: readonly Attachment[], setting: TunnelSetting): Difference[] {
  const read = READERS[setting];
  const { odd, usual } = oddOnesOut(nodes, read);
  return odd.map((at) => ({
    ...clueAt(cni.view, at, {
      hurts: (peer) => (read(peer) ?? usual) !== read(at) && (setting === 'backend' || !travelsBare(cni, at, peer)),
    }),
    setting,
    value: read(at) ?? '',
    wanted: usual,
  }));
}

/** Windows has no IPIP or WireGuard, and under some CNIs takes only one port and a high VNI. */
function unfitForWindows(cni: Cni, at: Attachment, windows: readonly Attachment[]): Difference[] {
  const { mode, tunnel } = at;
  const unfit = (setting: TunnelSetting, value: Value, wanted: Value): Difference => ({
    ...clueAt(cni.view, at, { hurts: ({ node }) => node.os === 'windows' }),
    setting,
    value,
    wanted,
    forWindows: true,
  });
  if (mode === 'ipip' || mode === 'wireguard') return [unfit('backend', mode, 'vxlan')];
  const needed = cni.traits.windows?.vxlan;
  if (!needed || tunnel?.kind !== 'vxlan') return [];
  const [vni, port] = [tunnel.vni, READERS.port(at)];
  const wantedVni = Math.max(needed.leastVni, windows[0]?.tunnel?.vni ?? 0);
  const wrongVni = vni !== undefined && vni < needed.leastVni;
  // With the default VNI comes the default port, unless one was seen.
  const wrongPort = port === undefined ? wrongVni : port !== needed.port;
  return [
    ...(wrongVni ? [unfit('VNI', vni, wantedVni)] : []),
    ...(wrongPort ? [unfit('port', tunnel.port ?? '', needed.port)] : []),
  ];
}

function differencesIn(cni: Cni, family: IpFamily): Difference[] {
  const nodes = cni.attachments.filter(
    (at) => at.family === family && !at.node.settling && at.node.kube?.ready !== false,
  );
  const [linux, windows] = [
    nodes.filter(({ node }) => node.os === 'linux'),
    nodes.filter(({ node }) => node.os === 'windows'),
  ];
  const unfit = windows.length > 0 && family === 4 ? linux.flatMap((at) => unfitForWindows(cni, at, windows)) : [];
  if (unfit.length > 0) return unfit;
  // An unknown CNI's mode is our reading of one route, which is too little to compare.
  const backends = cni.traits.isModelled ? disagreements(cni, nodes, 'backend') : [];
  const odd = new Set(backends.map(({ at }) => at));
  const alike = nodes.filter((at) => !odd.has(at));
  return [...backends, ...disagreements(cni, alike, 'VNI'), ...disagreements(cni, alike, 'port')];
}

function setForCluster(view: ClusterView, differences: readonly Difference[], purpose: FixStep['purpose']): FixStep[] {
  const wanted = new Map(differences.map(({ setting, wanted, value }) => [setting, wanted ?? value]));
  const title = `Use ${listOf([...wanted].map(([setting, value]) => `${setting} ${value}`))} on every node`;
  const text = { purpose, title, disruption: 'Pod traffic between nodes stops until every node has the same setting.' };
  return cniOf(view).fixes.setTunnel(text, wanted);
}

function fix(view: ClusterView, differences: readonly Difference[]): FixStep[] {
  // Without a majority, all move to the value of the last node, as `setForCluster` has it.
  const target = differences.at(-1)?.value;
  const moving = differences.filter(({ wanted, value }) => wanted !== undefined || value !== target);
  const work = moving.flatMap(({ at: { node, tunnel } }) =>
    tunnel && tunnel.device !== 'tunl0' && node.os === 'linux'
      ? [{ node: node.name, commands: [sh`ip link delete dev ${tunnel.device}`] }]
      : [],
  );
  const text = {
    purpose: 'now' as const,
    title: 'Remove the device that has the old setting',
    disruption: "The node's tunnel is gone until its agent has restarted.",
  };
  const remake = [...onNodes(text, work), ...restartAgent(view, namesOf(moving.map(({ at }) => at)))];
  if (differences.some(({ forWindows }) => forWindows)) return [...setForCluster(view, differences, 'now'), ...remake];
  return [...remake, ...setForCluster(view, differences, 'lasting')];
}

function describe(view: ClusterView, differences: readonly Difference[]): Description {
  const nodes = namesOf(differences.map(({ at }) => at));
  const have = listOf(distinct(differences.map(({ setting, value }) => `${setting} ${value}`)));
  const wanted = listOf(
    distinct(differences.map(({ setting, wanted }) => (wanted === undefined ? undefined : `${setting} ${wanted}`))),
  );
  const others = differences.some(({ forWindows }) => forWindows) ? 'Windows nodes need' : 'the other nodes use';
  return {
    seenIn: { node: ['links'], cluster: ['nodes'] },
    summary: wanted
      ? `${subject(nodes, 'uses', 'use')} ${have}, while ${others} ${wanted}.`
      : `${listOf(nodes)} disagree on their tunnel: ${have}.`,
    evidence: differences.map(({ at: { node, tunnel }, setting, value }) => ({
      node: node.name,
      text: `${node.name} has ${setting} ${value}${tunnel ? ` (${tunnel.device})` : ''}.`,
    })),
    fix: fix(view, differences),
  };
}

export const tunnelSettingsDiffer: Rule = {
  id: 'tunnel-settings-differ',
  title: "Nodes disagree on the tunnel's settings",
  group: 'overlay',
  firesWhen: 'The backend, VNI or port differs between nodes, or does not suit a Windows node.',
  lookAlikes: [
    'Any port or VNI on which all nodes agree.',
    'Different WireGuard ports, since each node publishes its own.',
  ],
  remedy:
    "Give the odd nodes the others' value and restart their agent. With Windows nodes, flannel needs VNI 4096 and port 4789 everywhere.",
  needs: {},
  uses: { node: ['links'], cluster: ['nodes'] },
  causedByUpgradeOf: ['cni'],
  check({ view }) {
    const cni = cniOf(view);
    const differences = cni.families.flatMap((family) => differencesIn(cni, family));
    return caseOf(differences, (found) => describe(view, found));
  },
};
