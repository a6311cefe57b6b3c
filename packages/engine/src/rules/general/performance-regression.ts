import { investigate } from '../../fixes/index.ts';
import type { Regression, Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';

const NODES_TO_LOOK_AT = 3;

function figure(measure: Regression['measure'], value: number): string {
  return measure === 'loss' ? `${(value * 100).toFixed(2)}%` : `${(value / 1000).toFixed(2)} ms`;
}

function describe({ measure, usual, current }: Regression): string {
  return `${measure} between pods is ${figure(measure, current)}, where ${figure(measure, usual)} is usual at this time of day`;
}

export const performanceRegression: Rule = {
  id: 'performance-regression',
  title: "Loss or latency is worse than the cluster's own past",
  group: 'general',
  firesWhen:
    'For three hours running, loss or latency between pods is well above its usual high for that time of day. It needs three nodes and three days of history.',
  lookAlikes: [
    'A busy time that comes back every day.',
    'One slow or lossy node: the worst node of each hour is left out.',
    'A bad hour or two, and paths that are broken outright, which other rules explain.',
  ],
  remedy: 'Find what changed when it began, and look for drops and saturated links on the nodes.',
  needs: {},
  // Its incident opens hours after the cause, which is too loose a link to blame an upgrade by.
  causedByUpgradeOf: [],
  waitsByItself: true,
  check({ view, regressions }) {
    if (regressions.length === 0) return [];
    const linux = view.nodes.filter((node) => node.fresh && node.os === 'linux').map(({ name }) => name);
    return caseOf([{ explains: [], effect: 'shown' }], () => ({
      seenIn: 'history',
      summary: `The pod network has become lastingly worse: ${regressions.map(describe).join('; ')}.`,
      harm: 'Traffic between pods gets through, but more slowly or after retries.',
      evidence: [
        ...regressions.map(({ measure, since }) => ({
          text: `The ${measure} has been above its usual high in every hour since ${since}. \`podpath diff\` and \`podpath upgrades\` show what changed then.`,
        })),
        { text: "Each hour's worst node is left out of these figures, so no single node accounts for them." },
      ],
      fix: investigate(
        'Look for drops, errors and retransmissions',
        linux.slice(0, NODES_TO_LOOK_AT),
        ['ip -s link', 'tc -s qdisc', 'nstat -az TcpRetransSegs UdpRcvbufErrors'],
        'Counters that rise between two runs show where packets are lost or queued.',
      ),
    }));
  },
};
