import type { IpFamily } from '@podpath/snapshot/wire';
import {
  type Attachment,
  type Cni,
  cniOf,
  incompleteTables,
  restartAgent,
  type TunnelSetting,
  travelsBare,
} from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { onNodes, sh } from '../../fixes/index.ts';
import { type ClusterView, distinct, listOf } from '../../view/index.ts';
import type { Description, Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import { namesOf } from './shared/breaks.ts';
import { type Contradicted, contradictionAt, describeContradictions, isWithheldFrom } from './shared/contradictions.ts';
import { oddOnesOut } from './shared/culprits.ts';
import { stateOf } from './shared/devices.ts';
import { clueAt, type OverlayClue } from './shared/harm.ts';
import { subject } from './shared/wording.ts';

type Value = string | number;

interface Difference extends OverlayClue {
  setting: TunnelSetting;
  value: Value;
  /** Absent where no majority says what is right. */
  wanted?: Value;
  forWindows?: true;
  /** All nodes agree, and the CNI's settings say otherwise. */
  isPending?: true;
}

const backendName = (mode: Attachment['mode'] | undefined): Value | undefined =>
  mode === 'unknown' ? undefined : mode === 'direct' ? 'host-gw' : mode;

const CONFIGURED: Record<TunnelSetting, (at: Attachment) => Value | undefined> = {
  backend: ({ configured }) => backendName(configured?.mode),
  VNI: ({ configured }) => configured?.vni,
  port: ({ configured }) => configured?.port,
};

const READERS: Record<TunnelSetting, (at: Attachment) => Value | undefined> = {
  backend: ({ mode }) => backendName(mode),
  VNI: ({ tunnel }) => tunnel?.vni,
  // Each WireGuard peer names its own port.
  port: ({ tunnel }) => (tunnel?.portAssumed || tunnel?.kind === 'wireguard' ? undefined : tunnel?.port),
};

/** Agents read their settings when they start, so the first of these to restart will part from the others. */
function pendingChanges(nodes: readonly Attachment[], setting: TunnelSetting): Difference[] {
  return nodes.flatMap((at): Difference[] => {
    const [value, wanted] = [READERS[setting](at), CONFIGURED[setting](at)];
    if (value === undefined || wanted === undefined || value === wanted || at.node.os !== 'linux') return [];
    return [{ node: at.node.name, at, explains: [], setting, value, wanted, isPending: true }];
  });
}

function disagreements(cni: Cni, nodes: readonly Attachment[], setting: TunnelSetting): Difference[] {
  const read = READERS[setting];
  const sides = oddOnesOut(nodes, read);
  if (sides.odd.length === 0) return pendingChanges(nodes, setting);
  // Without a majority, the CNI's settings decide.
  const [configured, ...others] = distinct(nodes.map(CONFIGURED[setting]));
  const decides = others.length === 0 && nodes.some((at) => read(at) === configured);
  const usual = sides.usual ?? (decides ? configured : undefined);
  return sides.odd
    .filter((at) => read(at) !== usual)
    .map((at) => ({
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
  const odd = new Set(backends.filter(({ isPending }) => !isPending).map(({ at }) => at));
  const alike = nodes.filter((at) => !odd.has(at));
  return [...backends, ...disagreements(cni, alike, 'VNI'), ...disagreements(cni, alike, 'port')];
}

/** A setting counts as the cause only where its effect is seen, or could not be: other faults fail the same probes. */
function contradictions(cni: Cni): Contradicted[] {
  const { view } = cni;
  const contradicted = cni.attachments.filter((at) => at.contradictions?.length);
  const tables = new Map(contradicted.length > 0 ? incompleteTables(view).map((one) => [one.at, one]) : []);
  return contradicted.flatMap((at): Contradicted[] => {
    const [off, withheld] = [contradictionAt(at, 'tunnel'), contradictionAt(at, 'routes')];
    const state = at.tunnel && stateOf({ at, tunnel: at.tunnel });
    // A device that is missing or down is `tunnel-device-down`, which names the setting too.
    const isOff = off && !off.byDefault && (state === undefined || state === 'up');
    const contradiction = isOff ? off : withheld;
    if (!contradiction) return [];
    const hurts = (peer: Attachment): boolean =>
      isOff
        ? !travelsBare(cni, at, peer) && (state === undefined || (tables.get(at)?.gapsTo(peer).length ?? 0) > 0)
        : isWithheldFrom(peer, at) !== false;
    const clue = clueAt(view, at, { hurts, needsFailure: true, perPeer: true });
    const doubt =
      at.node.has('routes') || at.node.has('routes6')
        ? clue.doubt
        : "`ip route` on the nodes shows no routes to each other's pods.";
    return clue.explains.length > 0 ? [{ ...clue, doubt, contradiction }] : [];
  });
}

function setForCluster(view: ClusterView, differences: readonly Difference[], purpose: FixStep['purpose']): FixStep[] {
  const wanted = new Map(differences.map(({ setting, wanted, value }) => [setting, wanted ?? value]));
  const title = `Use ${listOf([...wanted].map(([setting, value]) => `${setting} ${value}`))} on every node`;
  const text = { purpose, title, disruption: 'Pod traffic between nodes stops until every node has the same setting.' };
  return cniOf(view).fixes.setTunnel(text, wanted);
}

function fix(view: ClusterView, differences: readonly Difference[]): FixStep[] {
  if (differences.every(({ isPending }) => isPending)) {
    return setForCluster(
      view,
      differences.map((one) => ({ ...one, wanted: one.value })),
      'lasting',
    );
  }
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
  const configured = moving.map(({ at, setting, wanted = target }) => ({ has: CONFIGURED[setting](at), wanted }));
  if (configured.every(({ has, wanted }) => has === wanted)) return remake;
  // An agent that restarts before the setting is right makes the same device again.
  const isSetWrong = configured.some(({ has, wanted }) => has !== undefined && has !== wanted);
  if (isSetWrong || differences.some(({ forWindows }) => forWindows))
    return [...setForCluster(view, differences, 'now'), ...remake];
  return [...remake, ...setForCluster(view, differences, 'lasting')];
}

function describe(view: ClusterView, differences: readonly Difference[]): Description {
  const nodes = namesOf(differences.map(({ at }) => at));
  const have = listOf(distinct(differences.map(({ setting, value }) => `${setting} ${value}`)));
  const wanted = listOf(
    distinct(differences.map(({ setting, wanted }) => (wanted === undefined ? undefined : `${setting} ${wanted}`))),
  );
  const ofSettings = `${cniOf(view).title}'s settings say`;
  const ofNodes = differences.some(({ forWindows }) => forWindows) ? 'Windows nodes need' : 'the other nodes use';
  const others = differences.every(({ isPending }) => isPending) ? ofSettings : ofNodes;
  const settings = distinct(
    differences.map(({ at, setting }) => {
      const value = CONFIGURED[setting](at);
      return value === undefined ? undefined : `${setting} ${value}`;
    }),
  );
  const onRestart = { text: `${ofSettings} ${listOf(settings)}, which an agent takes up when it starts.` };
  return {
    seenIn: { node: ['links'], cluster: ['nodes'] },
    summary: wanted
      ? `${subject(nodes, 'uses', 'use')} ${have}, while ${others} ${wanted}.`
      : `${listOf(nodes)} disagree on their tunnel: ${have}.`,
    evidence: [
      ...(settings.length > 0 ? [onRestart] : []),
      ...differences.map(({ at: { node, tunnel }, setting, value }) => ({
        node: node.name,
        text: `${node.name} has ${setting} ${value}${tunnel ? ` (${tunnel.device})` : ''}.`,
      })),
    ],
    fix: fix(view, differences),
  };
}

export const tunnelSettingsDiffer: Rule = {
  id: 'tunnel-settings-differ',
  title: "Nodes disagree on the tunnel's settings",
  group: 'overlay',
  firesWhen:
    "The backend, VNI or port differs between nodes, or does not suit a Windows node. Or the CNI's settings withhold routes: an IPIP pool without BGP, a pool that is not exported, or blocks with no pool. Settings that no node has taken up yet are a risk.",
  lookAlikes: [
    'Any port or VNI on which all nodes agree.',
    'A disabled pool, whose pods keep their routes.',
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
    return [
      ...caseOf(differences, (found) => describe(view, found)),
      ...caseOf(contradictions(cni), (found) => describeContradictions(view, found)),
    ];
  },
};
