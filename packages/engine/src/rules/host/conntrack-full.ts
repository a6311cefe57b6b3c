import { investigate } from '../../fixes/index.ts';
import { type NodeView, noted, type Probe } from '../../view/index.ts';
import { nodesNamedBy } from '../partial/whereabouts.ts';
import type { Rule, Suspect } from '../rule.ts';
import { caseOf, namesOf, touching, whereOf } from '../suspects.ts';
import { sysctlFix } from './sysctl-fix.ts';

const KEY = 'net.netfilter.nf_conntrack_max';
/** Entries expire all the time, so a table that is dropping packets reads a little under its limit. */
const FULL = 0.98;
const NEARLY_FULL = 0.9;
/** A warning stands until the table has this much room, so that a count which hovers pages only once. */
const ROOMY = 0.8;
/** kube-proxy's own least size. */
const LEAST_LIMIT = 131_072;

interface Table extends Suspect {
  limit: number;
  isFull: boolean;
}

const limitOf = noted((node: NodeView) => Number(node.sysctl(KEY) ?? node.sysctl('net.nf_conntrack_max')));

function crowdedTable(node: NodeView, failing: readonly Probe[], isKnown: boolean): Table[] {
  const count = node.gauges?.conntrackCount;
  const limit = limitOf(node);
  if (count === undefined || !(limit > 0) || count < limit * (isKnown ? ROOMY : NEARLY_FULL)) return [];
  const isFull = count >= limit * FULL;
  const text = `${node.name} tracks ${count} connections, and ${KEY} is ${limit}.`;
  return [
    { node: node.name, text, limit, isFull, effect: 'shown', explains: isFull ? touching(failing, node.name) : [] },
  ];
}

export const conntrackFull: Rule = {
  id: 'conntrack-full',
  title: 'The connection tracking table is full',
  group: 'host',
  firesWhen:
    "A node's table holds 90% of `nf_conntrack_max`, which is a warning until it is below 80%. Within 2% of the limit, it also explains the probes that fail through it.",
  lookAlikes: ['A busy table with room left.'],
  remedy: "Raise the limit, in kube-proxy's settings too, and find what opens so many connections.",
  needs: { node: ['sysctls'] },
  causedByUpgradeOf: ['kube-proxy'],
  check({ view, unexplained, open }) {
    const known = nodesNamedBy(open, 'conntrack-full');
    return caseOf(
      view.nodes.flatMap((node) => crowdedTable(node, unexplained, known.has(node.name))),
      (tables) => {
        const limit = String(tables.reduce((most, table) => Math.max(most, table.limit * 2), LEAST_LIMIT));
        const state = tables.every(({ isFull }) => isFull) ? 'full' : 'nearly full';
        const steps = sysctlFix(
          view,
          'conntrack',
          tables.map(({ node }) => ({ node, key: KEY, value: limit })),
        );
        const lastingTitle = `Keep it after a reboot. kube-proxy sets the limit too: give it conntrack.min: ${limit} (--conntrack-min)`;
        return {
          seenIn: { node: ['sysctls'] },
          summary: `The connection tracking table is ${state} on ${whereOf(tables)}; at its limit the kernel drops new connections.`,
          harm: state === 'full' ? 'Some new connections are dropped.' : 'A burst of new connections would be dropped.',
          isMeasured: true,
          needsRepair: state === 'full',
          fix: [
            ...steps.map((step) => (step.purpose === 'lasting' ? { ...step, title: lastingTitle } : step)),
            ...investigate(
              'Find who holds the most connections',
              namesOf(tables),
              ["conntrack -L | grep -o 'src=[^ ]*' | sort | uniq -c | sort -rn | head"],
              'One address far above the rest is a leak or a flood.',
            ),
          ],
        };
      },
    );
  },
};
