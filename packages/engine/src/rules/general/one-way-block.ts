import { investigate, MOST_STEPS } from '../../fixes/index.ts';
import { type ClusterView, listOf } from '../../view/index.ts';
import { type Break, breaksIn, endsOf, leavesItsNode, namesOf, passes, reversed } from '../overlay/shared/breaks.ts';
import { fewestNodes } from '../overlay/shared/culprits.ts';
import { blindSpots, LOOK_FOR_POLICIES, pathsText } from '../overlay/shared/wording.ts';
import type { Description, Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';

const FIREWALL_DUMPS = [
  'iptables-save > iptables-save',
  'ip6tables-save > ip6tables-save',
  'iptables-legacy-save > iptables-legacy-save',
  'nft list ruleset > nft-ruleset',
];

function describe(view: ClusterView, breaks: readonly Break[]): Description {
  const nodes = fewestNodes(breaks);
  const ends = endsOf(breaks);
  const unread = namesOf(ends.filter(({ node }) => !node.has('iptables') || !node.has('nftables')));
  const linux = namesOf(ends.filter(({ node }) => node.os === 'linux')).slice(0, MOST_STEPS);
  const firewalls =
    unread.length > 0
      ? `The firewall rules of ${listOf(unread)} were not collected, so the rule cannot be named.`
      : "No collected firewall rule is seen to drop them, which leaves network policies and the network's own filters.";
  return {
    nodes,
    summary: `Connections between pods open in one direction only, so something stateful refuses new ones at ${listOf(nodes)}.`,
    evidence: [
      { text: `Connections fail from ${pathsText(breaks)}, and open the other way.` },
      {
        text: 'A connection needs packets both ways, so routes and the tunnel work. Failing DNS or services are an effect.',
      },
      { text: firewalls },
      ...blindSpots(view),
    ],
    toConfirm: "Collect iptables-save and nft list ruleset from both ends, and look at the cluster's network policies.",
    fix: [
      ...investigate(
        'Collect the firewall rules',
        linux,
        FIREWALL_DUMPS,
        "Put the files in the capture's nodes/NAME folder and diagnose again: the rule is then named.",
      ),
      LOOK_FOR_POLICIES,
    ],
  };
}

export const oneWayBlock: Rule = {
  id: 'one-way-block',
  title: 'Connections open one way only',
  group: 'general',
  firesWhen:
    'Pods of one node connect to pods of another but not the reverse, and no collected firewall rule explains it.',
  lookAlikes: [
    'A path that was tried in one direction only.',
    'Services or DNS that fail on one node while its pods connect both ways.',
  ],
  remedy: 'Collect the firewall rules of both nodes and the network policies, so that the refusing rule can be named.',
  needs: {},
  causedByUpgradeOf: ['os', 'cni', 'runtime'],
  check({ view, unexplained }) {
    const opensOtherWay = (cut: Break): boolean =>
      (passes(view, 'pod', reversed(cut)) ?? passes(view, 'service', reversed(cut))) === true;
    const breaks = breaksIn(view, unexplained).filter(
      (cut) => cut.measured && opensOtherWay(cut) && leavesItsNode(view, cut),
    );
    return caseOf(breaks, (found) => describe(view, found));
  },
};
