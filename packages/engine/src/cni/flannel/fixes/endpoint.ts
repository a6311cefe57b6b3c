// Making nodes advertise an address that their peers can reach.

import semver from 'semver';
import type { FixStep } from '../../../finding.ts';
import {
  elsewhere,
  MOST_STEPS,
  onServers,
  rancherSetting,
  restartRancher,
  sh,
  withKubectl,
} from '../../../fixes/index.ts';
import { isPublic, isServer, listOf } from '../../../view/index.ts';
import { restartAgents } from '../../shared/agent-fixes.ts';
import { tunnelTitle } from '../../shared/carriage.ts';
import type { Move } from '../../shared/fixes.ts';
import { nodeNames, splitByNat } from '../../shared/usual-fixes.ts';
import type { Attachment, Network } from '../../types.ts';
import { PUBLIC_IP_OVERWRITE } from '../design.ts';
import { FLANNEL_PREFIX } from '../signs.ts';
import { useInterface } from './interface.ts';
import { flannelBackendSetting } from './settings.ts';

const HAS_EXTERNAL_IP_FLAG = '~1.23.13 || ~1.24.7 || >=1.25.3';
const HAS_NATIVE_WIREGUARD = '~1.21.12 || ~1.22.9 || >=1.23.6';
/** One line for each node. Past this, the cure is the cluster-wide setting. */
const MOST_ANNOTATIONS = 8 * MOST_STEPS;

function isK3s(cni: Network, versions: string): boolean {
  const { install, distribution } = cni;
  return install === 'embedded' && semver.satisfies(distribution.version ?? '', versions);
}

function overwrite(cni: Network, moves: readonly Move[]): FixStep[] {
  const known = moves.filter(({ address }) => address !== undefined).slice(0, MOST_ANNOTATIONS);
  if (known.length === 0) return [];
  const keyOf = ({ family }: Attachment): string => PUBLIC_IP_OVERWRITE[family];
  const annotate = ({ node }: Attachment, change: string): string =>
    sh`kubectl annotate node/${node.name} ${change} --overwrite`;
  const restore = ({ at }: Move): string =>
    annotate(at, at.overwritten ? `${keyOf(at)}=${at.endpoint}` : `${keyOf(at)}-`);
  const isExposed = known.some(({ at, address = '' }) => isPublic(address) && at.tunnel?.kind !== 'wireguard');
  const price = isExposed ? ' Pod traffic then crosses the internet unencrypted.' : '';
  const caveat =
    cni.version === '0.25.2' ? ' flannel v0.25.2 does not start with this annotation: upgrade it first.' : '';
  const text = {
    purpose: 'now' as const,
    title: 'Advertise an address that every peer reaches',
    disruption: `None: flannel reads it only when it starts.${price}${caveat}`,
    verify: `After the restart, the annotation ${FLANNEL_PREFIX}public-ip shows the new address.`,
  };
  const commands = known.map(({ at, address }) => annotate(at, `${keyOf(at)}=${address}`));
  return [withKubectl(text, commands, known.map(restore)), ...restartAgents(cni, nodeNames(known.map(({ at }) => at)))];
}

function externalIpFlag(cni: Network, moves: readonly Move[]): FixStep[] {
  if (!isK3s(cni, HAS_EXTERNAL_IP_FLAG)) return [];
  const unset = moves.flatMap(({ at: { node }, address }) =>
    address && !node.kube?.externalIps.includes(address) ? [{ node: node.name, value: address }] : [],
  );
  const title = 'Start the servers with --flannel-external-ip, so that every node advertises its ExternalIP';
  return [
    ...rancherSetting(
      cni.view,
      { title: 'Give the node its ExternalIP (--node-external-ip)' },
      'node-external-ip',
      unset,
    ),
    ...rancherSetting(cni.view, { title }, 'flannel-external-ip', onServers(cni.view, true)),
    ...restartRancher(cni.view, nodeNames(moves.map(({ at }) => at).filter(({ node }) => !isServer(node))), 'lasting'),
  ];
}

function encrypt(cni: Network, moves: readonly Move[]): FixStep[] {
  const tunnel = moves.find(({ address }) => address === undefined || isPublic(address))?.at.tunnel;
  if (!tunnel || tunnel.kind === 'wireguard') return [];
  const text = {
    title: `${tunnelTitle(tunnel)} over public addresses is unencrypted, so move to WireGuard (UDP port 51820)`,
    disruption:
      'Pod traffic between nodes stops until every node has restarted, and pods must be recreated for the smaller MTU.',
  };
  if (cni.install !== 'embedded') return flannelBackendSetting(cni, text, { Type: 'wireguard' });
  const backend = isK3s(cni, HAS_NATIVE_WIREGUARD) ? 'wireguard-native' : 'wireguard';
  const agents = cni.view.nodes.filter((node) => !isServer(node)).map((node) => node.name);
  return [
    ...rancherSetting(cni.view, text, 'flannel-backend', onServers(cni.view, backend)),
    ...restartRancher(cni.view, agents, 'lasting'),
  ];
}

export function advertise(cni: Network, moves: readonly Move[]): FixStep[] {
  const { local, translated } = splitByNat(moves);
  const unknown = nodeNames(moves.filter(({ address }) => address === undefined).map(({ at }) => at));
  const title = `Find the public address of ${listOf(unknown)} at its provider, set it as the node's annotation ${FLANNEL_PREFIX}public-ip-overwrite, and restart flannel there`;
  return [
    ...overwrite(cni, moves),
    ...(unknown.length > 0 ? [elsewhere({ purpose: 'lasting', title, disruption: 'None.' })] : []),
    ...useInterface(cni, local, 'lasting'),
    ...(translated.length > 0 ? externalIpFlag(cni, translated) : []),
    ...encrypt(cni, moves),
  ];
}
