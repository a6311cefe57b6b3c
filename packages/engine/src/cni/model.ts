import { type IpFamily, shortHash } from '@podpath/snapshot/wire';
import type { FixStep } from '../finding.ts';
import type { ClusterView } from '../view/cluster.ts';
import { familyOf } from '../view/ip.ts';
import { commonest, distinct } from '../view/lists.ts';
import { memoize } from '../view/memo.ts';
import { installationOf } from './agent.ts';
import { detectCni } from './detect.ts';
import { withNotes } from './layout.ts';
import { clusterRanges, serviceRanges } from './ranges.ts';
import { restartAgents } from './shared/agent-fixes.ts';
import type { Fixes, FixTable, Purpose } from './shared/fixes.ts';
import { sampledNodes } from './shared/sample.ts';
import { deviceSignIn, isAgent, type Signs } from './shared/signs.ts';
import type { Attachment, Design, Mode, Network, Ownership } from './types.ts';

/** What rules see of the CNI. It has no name: a rule asks for a trait, or for a fix. */
export interface Cni extends Network {
  fixes: Fixes;
}

/** What pods hold counts most: a node may be given a range of a family that the CNI leaves unused. */
function familiesOf(view: ClusterView, design: Design): IpFamily[] {
  const nodes = sampledNodes(view);
  const probed = nodes.flatMap((node) => node.entries('probes')?.filter(({ kind }) => kind === 'pod') ?? []);
  const held = [...nodes.flatMap((node) => node.podAddresses), ...distinct(probed.map(({ address }) => address))];
  const allocated = nodes.flatMap((node) => node.kube?.podCidrs ?? []);
  const telling = [held, design.podRanges, allocated].find((addresses) => addresses.length > 0);
  return telling ? distinct(telling.map(familyOf)).sort() : [4];
}

function ownershipOf(signs: Signs, partner: Signs | undefined): Ownership {
  return {
    agent: (pod) => isAgent(signs.agent, pod),
    device: (name) => deviceSignIn(signs, name) !== undefined,
    route: ({ protocol = '' }) => signs.routeProtocols.includes(protocol),
    routeTable: (table) => table !== undefined && signs.routeTables?.test(table) === true,
    configFile: (file) => signs.isConfigFile(file) || partner?.isConfigFile(file) === true,
  };
}

function bindFixes(table: FixTable, network: Network): Fixes {
  const fixes: [string, (cni: Network, ...rest: never[]) => unknown][] = Object.entries(table);
  return Object.fromEntries(fixes.map(([name, fix]) => [name, fix.bind(undefined, network)])) as unknown as Fixes;
}

/** The model of the cluster's pod network. It is built once for each view. */
export const cniOf = memoize((view: ClusterView): Cni => {
  const definition = detectCni(view);
  const { partner, ...installation } = installationOf(view);
  const design = definition.design(installation);
  const families = familiesOf(view, design);
  const designed = families.map((family) => view.nodes.map((node) => design.attach(node, family)));
  const modes = designed[0]?.map(({ mode }) => (mode === 'unknown' ? undefined : mode)) ?? [];
  const mode: Mode = commonest(modes) ?? 'unknown';
  const traits = definition.traits(installation, mode);
  const usesClusterRanges = design.podRanges.length === 0 && traits.podAddresses !== 'node-subnet';
  const shared = {
    traits,
    mode,
    families,
    directOnSameSubnet: design.directOnSameSubnet,
    bgp: design.bgp,
    routesPerPeer: design.routesPerPeer,
    podRanges: usesClusterRanges ? clusterRanges(view, installation.distribution) : design.podRanges,
    serviceRanges: serviceRanges(view, installation.distribution),
  };
  const settings = [definition, partner, shortHash(JSON.stringify(shared))];
  const byFamily = designed.map((ofFamily) => ofFamily.map((one) => withNotes(one, settings)));
  const network: Network = {
    ...installation,
    ...shared,
    settings,
    owns: ownershipOf(definition.signs, partner),
    attachments: ([] as Attachment[]).concat(...byFamily),
    attachment: (node, family) => byFamily[families.indexOf(family)]?.[view.indexOf(node)],
  };
  return { ...network, fixes: bindFixes(definition.fixes, network) };
});

/** Restarts whatever runs the CNI on these nodes, which makes it write its state again. None for an unknown CNI. */
export function restartAgent(view: ClusterView, nodes: readonly string[], purpose: Purpose = 'now'): FixStep[] {
  return restartAgents(cniOf(view), nodes, purpose);
}
