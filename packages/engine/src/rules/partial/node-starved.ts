import { investigate } from '../../fixes/index.ts';
import { measuredBy } from '../../loss/index.ts';
import { distinct } from '../../view/index.ts';
import type { Rule, Suspect } from '../rule.ts';
import { caseOf, namesOf, whereOf } from '../suspects.ts';

export const nodeStarved: Rule = {
  id: 'node-starved',
  title: 'A node is too short of CPU to probe on time',
  group: 'partial',
  firesWhen:
    "podpath's reporter or probe pod lastingly runs late on a node. Its late probes count as neither loss nor latency, so this is `info`.",
  lookAlikes: ['A busy node on which probes still run on time.'],
  remedy: "Find what takes the CPU, or raise the CPU request of podpath's pods.",
  needs: { node: ['starved'] },
  causedByUpgradeOf: [],
  check({ view }) {
    const own = view.nodes.flatMap((node) =>
      (node.entries('starved') ?? []).map(({ lateMillis, cpuPressure }): Suspect => {
        const pressure = cpuPressure === undefined ? '' : `, and tasks wait for a CPU ${cpuPressure}% of the time`;
        return {
          node: node.name,
          text: `On ${node.name}, timers fire ${lateMillis} ms late${pressure}.`,
          explains: [],
        };
      }),
    );
    const toldByPeers = distinct(view.nodes.flatMap(measuredBy).map(({ to, peerIsStarved }) => peerIsStarved && to))
      .filter((node) => !own.some((suspect) => suspect.node === node))
      .map((node): Suspect => ({ node, text: `${node} tells its peers that it answers late.`, explains: [] }));
    return caseOf([...own, ...toldByPeers], (starved) => ({
      toConfirm: "Compare the node's CPU use with what it has.",
      summary: `The CPU is starved on ${whereOf(starved)}, so loss and latency cannot be measured there.`,
      fix: investigate(
        'Find what takes the CPU',
        namesOf(starved).filter((node) => view.node(node)?.os === 'linux'),
        ['top -b -n 1 | head -n 20', 'cat /proc/pressure/cpu'],
        'A high st means that the hypervisor gives the CPU to others.',
      ),
    }));
  },
};
