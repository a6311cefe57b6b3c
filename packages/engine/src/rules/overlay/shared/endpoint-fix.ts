// Making nodes advertise an address that their peers can reach.
import semver from 'semver';
import {
  type Attachment,
  cniOf,
  deviceHolding,
  FLANNEL_PREFIX,
  isServer,
  PUBLIC_IP_OVERWRITE,
  tunnelTitle,
} from '../../../cni/index.ts';
import type { FixStep } from '../../../finding.ts';
import {
  elsewhere,
  flannelBackendSetting,
  MOST_STEPS,
  rancherSetting,
  restartAgent,
  restartRancher,
  sh,
  withKubectl,
} from '../../../fixes/index.ts';
import { type ClusterView, isPublic, listOf } from '../../../view/index.ts';
import { namesOf } from './breaks.ts';
import { useInterface } from './interface-fix.ts';

export interface Move {
  at: Attachment;
  /** The address to advertise instead, if one is known. */
  address?: string;
}

const HAS_EXTERNAL_IP_FLAG = '~1.23.13 || ~1.24.7 || >=1.25.3';
const HAS_NATIVE_WIREGUARD = '~1.21.12 || ~1.22.9 || >=1.23.6';
/** One line for each node. Past this, the cure is the cluster-wide setting. */
const MOST_ANNOTATIONS = 8 * MOST_STEPS;

function isK3s(view: ClusterView, versions: string): boolean {
  const { install, distribution } = cniOf(view);
  return install === 'embedded' && semver.satisfies(distribution.version ?? '', versions);
}

function onServers(view: ClusterView, value: string | boolean): { node: string; value: string | boolean }[] {
  return view.nodes.filter(isServer).map((node) => ({ node: node.name, value }));
}

function overwrite(view: ClusterView, moves: readonly Move[]): FixStep[] {
  const known = moves.filter(({ address }) => address !== undefined).slice(0, MOST_ANNOTATIONS);
  if (known.length === 0) return [];
  const keyOf = ({ family }: Attachment): string => PUBLIC_IP_OVERWRITE[family];
  const annotate = ({ node }: Attachment, change: string): string =>
    sh`kubectl annotate node/${node.name} ${change} --overwrite`;
  const restore = ({ at }: Move): string =>
    annotate(at, at.overwritten ? `${keyOf(at)}=${at.endpoint}` : `${keyOf(at)}-`);
  const caveat =
    cniOf(view).version === '0.25.2' ? ' flannel v0.25.2 does not start with this annotation: upgrade it first.' : '';
  const text = {
    purpose: 'now' as const,
    title: 'Advertise an address that every peer reaches',
    disruption: `None: flannel reads it only when it starts.${caveat}`,
    verify: `After the restart, the annotation ${FLANNEL_PREFIX}public-ip shows the new address.`,
  };
  const commands = known.map(({ at, address }) => annotate(at, `${keyOf(at)}=${address}`));
  return [withKubectl(text, commands, known.map(restore)), ...restartAgent(view, namesOf(known.map(({ at }) => at)))];
}

function externalIpFlag(view: ClusterView, moves: readonly Move[]): FixStep[] {
  if (!isK3s(view, HAS_EXTERNAL_IP_FLAG)) return [];
  const unset = moves.flatMap(({ at: { node }, address }) =>
    address && !node.kube?.externalIps.includes(address) ? [{ node: node.name, value: address }] : [],
  );
  const title = 'Start the servers with --flannel-external-ip, so that every node advertises its ExternalIP';
  return [
    ...rancherSetting(view, { title: 'Give the node its ExternalIP (--node-external-ip)' }, 'node-external-ip', unset),
    ...rancherSetting(view, { title }, 'flannel-external-ip', onServers(view, true)),
    ...restartRancher(view, namesOf(moves.map(({ at }) => at).filter(({ node }) => !isServer(node))), 'lasting'),
  ];
}

function encrypt(view: ClusterView, moves: readonly Move[]): FixStep[] {
  const tunnel = moves.find(({ address }) => address === undefined || isPublic(address))?.at.tunnel;
  if (!tunnel || tunnel.kind === 'wireguard') return [];
  const text = {
    title: `${tunnelTitle(tunnel)} over public addresses is unencrypted, so move to WireGuard (UDP port 51820)`,
    disruption:
      'Pod traffic between nodes stops until every node has restarted, and pods must be recreated for the smaller MTU.',
  };
  if (cniOf(view).install !== 'embedded') return flannelBackendSetting(view, text, { Type: 'wireguard' });
  const backend = isK3s(view, HAS_NATIVE_WIREGUARD) ? 'wireguard-native' : 'wireguard';
  const agents = view.nodes.filter((node) => !isServer(node)).map((node) => node.name);
  return [
    ...rancherSetting(view, text, 'flannel-backend', onServers(view, backend)),
    ...restartRancher(view, agents, 'lasting'),
  ];
}

export function advertiseInstead(view: ClusterView, moves: readonly Move[]): FixStep[] {
  const cni = cniOf(view);
  const choices = moves.map((move) => ({ ...move, device: deviceHolding(move.at.node, move.address) }));
  const [local, translated] = [choices.filter(({ device }) => device), choices.filter(({ device }) => !device)];
  if (cni.name !== 'flannel') {
    const hint =
      cni.name === 'other' ? `. Under flannel, the annotation ${FLANNEL_PREFIX}public-ip-overwrite is enough` : '';
    const title = `${cni.title} needs nodes to reach each other without NAT: join ${listOf(namesOf(translated.map(({ at }) => at)))} and their peers by a VPN such as WireGuard, and use its addresses${hint}`;
    const vpn = elsewhere({ purpose: 'lasting', title, disruption: 'Each node changes its address once.' });
    return [...useInterface(view, local, 'now'), ...(translated.length > 0 ? [vpn] : [])];
  }
  const unknown = namesOf(moves.filter(({ address }) => address === undefined).map(({ at }) => at));
  const title = `Find the public address of ${listOf(unknown)} at its provider, set it as the node's annotation ${FLANNEL_PREFIX}public-ip-overwrite, and restart flannel there`;
  return [
    ...overwrite(view, moves),
    ...(unknown.length > 0 ? [elsewhere({ purpose: 'lasting', title, disruption: 'None.' })] : []),
    ...useInterface(view, local, 'lasting'),
    ...(translated.length > 0 ? externalIpFlag(view, translated) : []),
    ...encrypt(view, moves),
  ];
}
