import type { IptablesChain } from '@podpath/snapshot/wire';
import type { FixStep } from '../../finding.ts';
import { NO_DISRUPTION, onEach, onNodes } from '../../fixes/index.ts';
import { type ClusterView, distinct, memoize, type NodeView, type Probe, TO_SERVICES } from '../../view/index.ts';
import type { Description, Rule, Some, Suspect } from '../rule.ts';
import { isDeadBackend } from '../services/backends.ts';
import { caseOf, namesOf, podPathHolds, sentBy, whereOf } from '../suspects.ts';
import { allowCommands } from './allow-rules.ts';
import { type Filter, filtersIn, gravityOf } from './firewall-cause.ts';
import { chainsOf, firewallDrops, type IptablesBackend, isInStrayBackend } from './firewalls.ts';

type Flavour = 'nft' | 'legacy';

interface StaleCopy extends Suspect {
  stray: Flavour;
}

const BACKENDS: Record<Flavour, IptablesBackend> = { nft: 'iptables', legacy: 'iptables-legacy' };
const otherThan = (flavour: Flavour): Flavour => (flavour === 'nft' ? 'legacy' : 'nft');

const serviceBackendsIn = memoize((chains: readonly IptablesChain[]): string[] => {
  const rules = chains.filter(({ name }) => name.startsWith('KUBE-SEP-')).flatMap((chain) => chain.rules);
  return distinct(rules.map((rule) => /--to-destination ([\d.]+):/.exec(rule)?.[1]));
});

function keepBackend(nodes: readonly string[], keep: Flavour): FixStep[] {
  const select = (flavour: Flavour): string[] =>
    ['iptables', 'ip6tables'].map((program) => `update-alternatives --set ${program} /usr/sbin/${program}-${flavour}`);
  const title = `Keep the ${keep} backend: make it the host's iptables, then drain and reboot the node so that the other is left empty`;
  const verify = `\`iptables-${otherThan(keep)}-save\` prints no rules.`;
  const text = { purpose: 'lasting', title, disruption: 'A reboot of each node.', verify } as const;
  return onEach(text, nodes, select(keep), select(otherThan(keep)));
}

function describeDrops(view: ClusterView, found: Some<Filter>): Description {
  const stray = found[0].drop.backend === 'iptables' ? 'nft' : 'legacy';
  const keep = otherThan(stray);
  const allow = {
    purpose: 'now',
    title: `Allow the traffic in the ${stray} backend too`,
    disruption: NO_DISRUPTION,
  } as const;
  return {
    ...gravityOf(found),
    summary: `On ${whereOf(found)}, the cluster writes its rules with iptables-${keep}, while rules in iptables-${stray} drop pod traffic. A packet must pass both.`,
    fix: [
      ...onNodes(
        allow,
        found.flatMap(({ drop }) => allowCommands(view, drop)),
      ),
      ...keepBackend(namesOf(found), keep),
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

export const iptablesBackendSplit: Rule = {
  id: 'iptables-backend-split',
  title: 'The two iptables backends work against each other',
  group: 'host',
  firesWhen:
    'Failing traffic is dropped in the iptables backend, legacy or nft, that the cluster does not use; or old service rules there still lead to dead pods.',
  lookAlikes: ['Empty tables, or rules that drop nothing, in the other backend.'],
  remedy: 'Allow the traffic there for now. Then keep the backend that the cluster uses, and reboot.',
  needs: {},
  uses: { node: ['iptables', 'iptablesLegacy'] },
  causedByUpgradeOf: ['os', 'runtime', 'cni', 'kube-proxy', 'kubelet'],
  check({ view, unclaimed, unexplained }) {
    const found = firewallDrops(view, unclaimed).filter(({ drop }) => isInStrayBackend(view, drop));
    return [
      ...caseOf(filtersIn(view, unclaimed, found), (filters) => describeDrops(view, filters)),
      ...caseOf(
        view.nodes.flatMap((node) => staleCopyOn(view, node, unexplained)),
        describeStaleCopies,
      ),
    ];
  },
};
