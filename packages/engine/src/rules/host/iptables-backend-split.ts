import type { IptablesChain } from '@podpath/snapshot/wire';
import { agentEnvSetting, CNI_WRITERS, cniOf, type FirewallWriter } from '../../cni/index.ts';
import type { Evidence, FixStep } from '../../finding.ts';
import { AGENT_RESTART, elsewhere, NO_DISRUPTION, onEach, onNodes } from '../../fixes/index.ts';
import {
  type ClusterView,
  distinct,
  groupBy,
  memoize,
  type NodeView,
  type Probe,
  TO_SERVICES,
} from '../../view/index.ts';
import { walksOf } from '../probe-walks.ts';
import type { Case, Description, Rule, Some, Suspect } from '../rule.ts';
import { isDeadBackend } from '../services/backends.ts';
import { caseOf, evidenceOf, namesOf, podPathHolds, sentBy, whereOf } from '../suspects.ts';
import { allowCommands, OPENS_THE_FIREWALL } from './allow-rules.ts';
import { type Filter, filtersIn, gravityOf } from './firewall-cause.ts';
import { chainsOf, type FirewallDrop, firewallDrops, isInStrayBackend } from './firewalls.ts';
import {
  BACKENDS,
  describeWriters,
  type Flavour,
  flavourOf,
  flavoursOf,
  oldCopyAt,
  otherThan,
  proxyFlavour,
  unhook,
} from './writers.ts';

const SAVED_CHOICE = '/var/tmp/iptables-alternatives';
const MOST_DESCRIBED = 3;

interface Apart extends Suspect {
  writer: FirewallWriter;
  /** kube-proxy's backend. */
  keep: Flavour;
}

interface StaleCopy extends Suspect {
  stray: Flavour;
}

const serviceBackendsIn = memoize((chains: readonly IptablesChain[]): string[] => {
  const rules = chains.filter(({ name }) => name.startsWith('KUBE-SEP-')).flatMap((chain) => chain.rules);
  return distinct(rules.map((rule) => /--to-destination ([\d.]+):/.exec(rule)?.[1]));
});

function keepBackend(nodes: readonly string[], keep: Flavour): FixStep[] {
  const commands = [
    `update-alternatives --get-selections | grep -E '^ip6?tables ' > ${SAVED_CHOICE}`,
    ...['iptables', 'ip6tables'].map((program) => `update-alternatives --set ${program} /usr/sbin/${program}-${keep}`),
  ];
  const title = `Keep the ${keep} backend: make it the host's iptables, then drain and reboot the node so that the other is left empty`;
  const verify = `\`iptables-${otherThan(keep)}-save\` prints no rules.`;
  const text = { purpose: 'lasting', title, disruption: 'A reboot of each node.', verify } as const;
  return onEach(text, nodes, commands, [`update-alternatives --set-selections < ${SAVED_CHOICE}`]);
}

function writersOn(view: ClusterView, clues: readonly { node: string; drop?: FirewallDrop }[]): Evidence[] {
  return [...groupBy(clues, ({ node }) => node)].slice(0, MOST_DESCRIBED).flatMap(([name, [clue]]) => {
    const node = view.node(name);
    return node ? [{ node: name, text: describeWriters(node, clue?.drop?.packet.family ?? 4) }] : [];
  });
}

/** A CNI with no setting of its own follows the backend that it finds in use when it starts. */
function pinWriter(view: ClusterView, writer: FirewallWriter, keep: Flavour, nodes: string[]): FixStep[] {
  if (!writer.backendSetting) return keepBackend(nodes, keep);
  const { variable, values, owners } = writer.backendSetting;
  const title = `Keep ${writer.name} in the ${keep} backend, with ${variable}=${values[keep]}`;
  const cni = cniOf(view);
  const isOwnManifest = cni.install === 'manifest' && cni.distribution.name !== 'kubespray';
  const direct = isOwnManifest ? agentEnvSetting(cni, { title }, { [variable]: values[keep] }) : [];
  const byOwner = {
    purpose: 'lasting',
    title: `${title}, or through its owner: ${owners}`,
    disruption: AGENT_RESTART,
  } as const;
  return direct.length > 0 ? direct : [elsewhere(byOwner)];
}

function unhookOn(
  view: ClusterView,
  clues: readonly { node: string; drop?: FirewallDrop }[],
  flavour: Flavour,
  writer: FirewallWriter,
) {
  return clues.flatMap(({ node: name, drop }) => {
    const node = view.node(name);
    return node ? [unhook(node, flavour, drop?.packet.family ?? 4, writer.chains)] : [];
  });
}

/** Moving a writer leaves its rules in the backend that it had, where they would go stale in their turn. */
function moveWriter(
  view: ClusterView,
  clues: readonly { node: string }[],
  writer: FirewallWriter,
  keep: Flavour,
): FixStep[] {
  const title = `Once ${writer.name} has restarted and writes to ${keep}, take its rules in ${otherThan(keep)} out of the way`;
  const left = onNodes(
    { purpose: 'lasting', title, disruption: NO_DISRUPTION },
    unhookOn(view, clues, otherThan(keep), writer),
  );
  return [...pinWriter(view, writer, keep, namesOf(clues)), ...(writer.backendSetting ? left : [])];
}

function describeOldCopy(view: ClusterView, found: Some<Filter>, writer: FirewallWriter): Description {
  const [{ drop }] = found;
  const [old, live] = [flavourOf(drop), otherThan(flavourOf(drop))];
  const node = view.node(drop.node);
  const keep = (node && proxyFlavour(node, drop.packet.family)) ?? live;
  const isSeen = found.some((filter) => oldCopyAt(view.node(filter.node), filter.drop)?.isSeen);
  const title = `Take the old rules in iptables-${old} out of the way`;
  const disruption = `None: the current rules in iptables-${live} go on enforcing network policies.`;
  return {
    ...gravityOf(found),
    toConfirm: !isSeen && `Start a pod there, and see that only \`iptables-${live}-save\` gains rules for it.`,
    summary: `On ${whereOf(found)}, ${writer.name} writes its rules with iptables-${live}, and the old ones that it left in iptables-${old} drop pod traffic. A packet must pass both.`,
    evidence: [...writersOn(view, found), ...evidenceOf(found)],
    fix: [
      ...onNodes({ purpose: 'now', title, disruption }, unhookOn(view, found, old, writer)),
      ...(keep === live ? pinWriter(view, writer, keep, namesOf(found)) : moveWriter(view, found, writer, keep)),
    ],
  };
}

/** The CNI that writes only to the backend which kube-proxy does not use. */
function writerApart(node: NodeView | undefined): Pick<Apart, 'writer' | 'keep'> | undefined {
  const keep = node && proxyFlavour(node, 4);
  if (!node || !keep) return undefined;
  const writer = CNI_WRITERS.find((candidate) => String(flavoursOf(node, candidate, 4)) === otherThan(keep));
  return writer && { writer, keep };
}

/** NAT and marks in two backends can undo each other with no rule that drops, so this is only inferred. */
function apartOn(view: ClusterView, node: NodeView, failing: readonly Probe[]): Apart[] {
  const explains = sentBy(failing, node.name, TO_SERVICES).filter((probe) => podPathHolds(view, probe));
  const lost = explains.find(({ kind }) => kind === 'service');
  const apart = lost && writerApart(node);
  if (!lost || !apart || walksOf(view, lost).some(({ drop }) => drop)) return [];
  return [{ ...apart, node: node.name, text: describeWriters(node, 4), explains }];
}

function describeApart(view: ClusterView, found: Some<Apart>): Description {
  const [{ writer, keep }] = found;
  return {
    toConfirm: `Move ${writer.name} to the ${keep} backend, and see whether services return.`,
    summary: `On ${whereOf(found)}, ${writer.name} writes its rules with iptables-${otherThan(keep)} and kube-proxy with iptables-${keep}, and services fail.`,
    fix: moveWriter(view, found, writer, keep),
  };
}

function describeDrops(view: ClusterView, found: Some<Filter>): Description {
  const stray = flavourOf(found[0].drop);
  const keep = otherThan(stray);
  const apart = writerApart(view.node(found[0].node));
  const allow = {
    purpose: 'now',
    title: `Allow the traffic in the ${stray} backend too`,
    disruption: OPENS_THE_FIREWALL,
  } as const;
  return {
    ...gravityOf(found),
    summary: `On ${whereOf(found)}, ${apart?.keep === stray ? apart.writer.name : 'the cluster'} writes its rules with iptables-${keep}, while rules in iptables-${stray} drop pod traffic. A packet must pass both.`,
    evidence: [...evidenceOf(found), ...writersOn(view, found)],
    fix: [
      ...onNodes(
        allow,
        found.flatMap(({ drop }) => allowCommands(view, drop)),
      ),
      ...(apart ? moveWriter(view, found, apart.writer, apart.keep) : keepBackend(namesOf(found), keep)),
    ],
  };
}

/** kube-proxy changed backends, and its old rules still translate services, to pods that are gone. */
function staleCopyOn(view: ClusterView, node: NodeView, failing: readonly Probe[]): StaleCopy[] {
  const explains = sentBy(failing, node.name, TO_SERVICES).filter((probe) => podPathHolds(view, probe));
  if (explains.length === 0) return [];
  const backendsIn = (flavour: Flavour): string[] => serviceBackendsIn(chainsOf(node, BACKENDS[flavour], 4) ?? []);
  return (['legacy', 'nft'] as const).flatMap((stray) => {
    const current = new Set(backendsIn(otherThan(stray)));
    const dead = backendsIn(stray).find((address) => !current.has(address) && isDeadBackend(view, address));
    const text = `${node.name} has kube-proxy's rules in both backends. Those in iptables-${stray} lead to ${dead}, which no pod has.`;
    return dead && current.size > 0 ? [{ node: node.name, text, explains, stray }] : [];
  });
}

function describeStaleCopies(suspects: Some<StaleCopy>): Description {
  const work = suspects.map(({ node, stray }) => ({
    node,
    commands: [`iptables-${stray}-save -t nat > /var/tmp/stale-nat.rules`, `iptables-${stray} -t nat -F KUBE-SERVICES`],
    undo: [`iptables-${stray}-restore < /var/tmp/stale-nat.rules`],
  }));
  const [{ stray }] = suspects;
  return {
    seenIn: { node: ['iptables', 'iptablesLegacy'] },
    summary: `On ${whereOf(suspects)}, old service rules in iptables-${stray} work against the current ones in iptables-${otherThan(stray)}.`,
    fix: [
      ...onNodes({ purpose: 'now', title: 'Empty the old service rules', disruption: NO_DISRUPTION }, work),
      ...keepBackend(namesOf(suspects), otherThan(stray)),
    ],
  };
}

function dropCases(view: ClusterView, failing: readonly Probe[]): Case[] {
  const byWriter = groupBy(firewallDrops(view, failing), ({ drop }) => oldCopyAt(view.node(drop.node), drop)?.writer);
  return [...byWriter].flatMap(([writer, drops]) => {
    const own = writer ? drops : drops.filter(({ drop }) => isInStrayBackend(view, drop));
    return [...groupBy(own, ({ drop }) => drop.backend).values()].flatMap((same) =>
      caseOf(filtersIn(view, failing, same), (found) =>
        writer ? describeOldCopy(view, found, writer) : describeDrops(view, found),
      ),
    );
  });
}

export const iptablesBackendSplit: Rule = {
  id: 'iptables-backend-split',
  title: 'The two iptables backends work against each other',
  group: 'host',
  firesWhen:
    'Failing traffic is dropped in the iptables backend, legacy or nft, that the cluster does not use, or by rules that the CNI left there; old service rules lead to dead pods; or services fail where the CNI and kube-proxy use different backends.',
  lookAlikes: [
    'Empty tables, or rules that drop nothing, in the other backend.',
    'A network policy in the rules that the CNI keeps current.',
  ],
  remedy: 'Take the old rules out of the way, or allow the traffic there. Then keep every writer in one backend.',
  needs: {},
  uses: { node: ['iptables', 'iptablesLegacy'] },
  causedByUpgradeOf: ['os', 'runtime', 'cni', 'kube-proxy', 'kubelet'],
  check({ view, unclaimed, unexplained }) {
    return [
      ...dropCases(view, unclaimed),
      ...caseOf(
        view.nodes.flatMap((node) => apartOn(view, node, unexplained)),
        (found) => describeApart(view, found),
      ),
      ...caseOf(
        view.nodes.flatMap((node) => staleCopyOn(view, node, unexplained)),
        describeStaleCopies,
      ),
    ];
  },
};
